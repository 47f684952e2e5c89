"""Writes prices.tsv from the installed release of genai-prices, a catalogue under the MIT licence.

    pip install --upgrade genai-prices
    python bindings/internal/models/update_prices.py
    go test ./bindings/internal/models

Models that the catalogue lacks are kept by hand in pricelist.go, and a test says when it has caught up.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

from genai_prices.data import providers
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

# The catalogue's providers, with baton's name for each and the ids that baton can call there.
SOURCES = {
    "anthropic": ("anthropic", r"claude-"),
    "openai": ("openai", r"gpt-(?!oss)|o\d|chat|codex"),
    "google": ("gemini", r"gemini-"),
    "aws": ("bedrock", r""),
}
NOT_FOR_TEXT = re.compile(r"audio|embed|image|banana|live|realtime|sonic|transcribe|tts|voxtral|robotics|:extended|\.ft-")


def names(model: ModelInfo) -> Iterator[str]:
    yield model.id
    for clause in getattr(model.match, "or_", [model.match]):
        if hasattr(clause, "equals") and not re.search(r"-\d{4}-\d\d-\d\d$", clause.equals):
            yield clause.equals


def periods(model: ModelInfo) -> list[tuple[str, ModelPrice]]:
    """Returns each price with its first day, which the earliest lacks."""
    if not isinstance(model.prices, list):
        return [("", model.prices)]
    return [(str(p.constraint.start_date) if p.constraint else "", p.prices) for p in model.prices]


def base(rate: Decimal | TieredPrices) -> Decimal:
    return rate.base if isinstance(rate, TieredPrices) else rate


def multiple(rate: Decimal | TieredPrices) -> Decimal:
    return rate.tiers[-1].price / rate.base if isinstance(rate, TieredPrices) else Decimal(1)


def columns(price: ModelPrice, window: int | None) -> list[str] | None:
    sent, written, cache_read, cache_write = (vars(price).get(f"{kind}_mtok") for kind in ("input", "output", "cache_read", "cache_write"))
    if not sent or not written:
        return None
    above = sent.tiers[0].start if isinstance(sent, TieredPrices) else 0
    rates = [base(rate) for rate in (sent, written, cache_read or sent, cache_write or sent)]
    return [f"{float(number):.10g}" for number in (*rates, above, multiple(sent), multiple(written), window or 0)]


def main() -> None:
    rows: dict[tuple[str, str], list[str]] = {}
    for provider in providers:
        prefix, wanted = SOURCES.get(provider.id, ("", "(?!)"))
        for model in provider.models:
            for name in [model.id] if prefix == "bedrock" else names(model):
                if not re.match(wanted, name) or NOT_FOR_TEXT.search(name):
                    continue
                for start, price in periods(model):
                    if found := columns(price, model.context_window):
                        rows.setdefault((f"{prefix}/{name}", start or "-"), found)
    lines = [
        f"# Written by update_prices.py from genai-prices {version('genai-prices')} (MIT licence). Do not edit.",
        "# model, first day, input, output, cache read, cache write, long above, long input multiple, long output multiple, window",
        *("\t".join([*key, *rows[key]]) for key in sorted(rows)),
    ]
    Path(__file__).with_name("prices.tsv").write_text("\n".join(lines) + "\n", newline="\n")


if __name__ == "__main__":
    main()
