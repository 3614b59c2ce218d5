"""Our index draw in the place of the sampler of transformers' `generate`."""

import copy
import inspect
import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.pytorch.functions import public_function

_categorical, _filter_probs, _fold_in, _key = map(public_function, ("categorical", "filter_probs", "fold_in", "key"))

# In the order in which both libraries apply them.
_FILTERS = {
    transformers.TemperatureLogitsWarper: "temperature",
    transformers.TopKLogitsWarper: "top_k",
    transformers.TopPLogitsWarper: "top_p",
    transformers.MinPLogitsWarper: "min_p",
}


def _take_filters(processors: list[Any]) -> dict[str, Any]:
    """Remove those at the end of the list that the draw can apply itself, and return them as its options."""
    options = {}
    for kind, name in reversed(_FILTERS.items()):
        last: Any = processors[-1] if processors else None
        is_usual = getattr(last, "filter_value", -math.inf) == -math.inf and getattr(last, "min_tokens_to_keep", 1) == 1
        if type(last) is kind and is_usual:
            options[name] = getattr(processors.pop(), name)
    return options


class _Scores(torch.Tensor):
    """A step's scores, which give the drawn tokens to the greedy loop when it asks them for their argmax."""

    tokens: Any = None

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function is torch.argmax and arguments[0].tokens is not None:
            tokens, arguments[0].tokens = arguments[0].tokens, None
            return tokens
        with torch._C.DisableTorchFunctionSubclass():
            return function(*arguments, **(keywords or {}))


class _Draw(transformers.LogitsProcessor):
    """The last processor of one call of `generate`."""

    def __init__(self, sampler: "Sampler", options: dict[str, Any], shows_scores: bool, normalizes: bool) -> None:
        self.sampler, self.options, self.shows_scores, self.normalizes = sampler, options, shows_scores, normalizes
        self.step = 0
        self.scores: _Scores | None = None

    def check_taken(self) -> None:
        if self.scores is not None and self.scores.tokens is not None:
            raise UnsupportedError(f"Sampler: transformers {transformers.__version__} did not take the drawn tokens")

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        self.check_taken()
        keys, source = self.sampler.keys, {"generator": self.sampler.generator}
        if keys is not None:
            source = {"key": _fold_in(keys.to(scores.device), self.step)}
        tokens = _categorical(logits=scores, dtype=torch.int64, **self.options, **source)
        self.step += 1
        self.scores = (self._as_processed(scores) if self.shows_scores else scores).as_subclass(_Scores)
        self.scores.tokens = tokens
        return self.scores

    def _as_processed(self, logits: torch.Tensor) -> torch.Tensor:
        """What the processors that the draw stands in for would have made of them."""
        scores = logits / self.options.get("temperature", 1)
        if self.options.keys() - {"temperature"}:
            scores.masked_fill_(_filter_probs(logits=logits, **self.options) == 0, -math.inf)
        return scores.log_softmax(-1) if self.normalizes else scores


class Sampler:
    """Pass it to `generate` as `custom_generate=Sampler()`. Every other argument of `generate` keeps its meaning.

    With `seeds`, one for each sequence of the result, a sequence's tokens depend on its own seed and logits alone.
    Otherwise they come from `generator`, or from PyTorch's default one.
    """

    def __init__(self, seeds: Sequence[int] | None = None, generator: torch.Generator | None = None) -> None:
        if seeds is not None and generator is not None:
            raise ArgumentError("Sampler: pass seeds or generator, but not both")
        self.keys, self.generator = None if seeds is None else _key(seeds), generator

    def __call__(self, model: Any, input_ids: Any, logits_processor: Any, generation_config: Any, **kwargs: Any) -> Any:
        if (generation_config.num_beams or 1) > 1:
            raise UnsupportedError("Sampler: it samples, and does no beam search: leave out num_beams")
        kwargs |= _withheld_by_generate(model)
        if not generation_config.do_sample:
            return model._sample(input_ids, logits_processor, generation_config=generation_config, **kwargs)
        if self.keys is not None and self.keys.shape != (len(input_ids), 2):
            raise ArgumentError(f"Sampler: seeds must be a list with one for each of {len(input_ids)} sequences")

        processors, greedy = list(logits_processor), copy.copy(generation_config)
        greedy.do_sample = False
        normalizes = bool(processors) and type(processors[-1]) is transformers.LogitNormalization
        del processors[len(processors) - normalizes :]
        shows_scores = bool(greedy.return_dict_in_generate and greedy.output_scores)
        draw = _Draw(self, _take_filters(processors), shows_scores, normalizes)
        processors = transformers.LogitsProcessorList([*processors, draw])
        result = model._sample(input_ids, processors, generation_config=greedy, **kwargs)
        draw.check_taken()
        if shows_scores:
            result.scores = tuple(scores.as_subclass(torch.Tensor) for scores in result.scores)
        return result


def _withheld_by_generate(model: Any) -> dict[str, Any]:
    """`generate` hands neither of these to a custom loop. Without them a stream never ends, and GPUs hang."""
    frame: Any = inspect.currentframe()
    while frame is not None and not (frame.f_code.co_name == "generate" and "synced_gpus" in frame.f_locals):
        frame = frame.f_back
    given = frame.f_locals if frame else {}
    return model._extract_generation_mode_kwargs(None, {}, given.get("synced_gpus"), None, given.get("streamer"))
