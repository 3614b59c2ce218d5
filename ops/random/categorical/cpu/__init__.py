"""The index draws on the cpu. A call takes narrow rows a tile at a time, and any others one by one."""
