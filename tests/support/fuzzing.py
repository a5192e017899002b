"""Seeded input for the parsers: good samples that were damaged, and arbitrary runs of tokens."""

import os
import random
from collections import Counter

# A longer campaign: BERTH_FUZZ_SCALE=100 pytest -s tests/unit
SCALE = int(os.environ.get("BERTH_FUZZ_SCALE", "1"))
ODD = ["\0", "\t", "\n", "\r", "\r\n", " ", "\x0c", "\x7f", "\x85", "\xa0", "é", "\u2028", "\ufeff", "\udcff", "\\"]


def damaged(samples, tokens, count):
    """Text or bytes, as the samples are."""
    rng, empty = random.Random(1), samples[0][:0]
    for _number in range(count * SCALE):
        if rng.random() < 0.15:
            yield empty.join(rng.choices(tokens, k=rng.randrange(12)))
            continue
        text = rng.choice(samples)
        for _cut in range(rng.randint(1, 3)):
            at, source = rng.randint(0, len(text)), rng.randint(0, len(text))
            insert = rng.choice([empty, text[source : source + rng.randrange(20)], *rng.choices(tokens, k=4)])
            text = text[:at] + insert + text[at + rng.choice([0, 0, 0, 1, 1, 5]) :]
        yield text


def tally(check, inputs):
    """`check` asserts what must hold, and names the outcome. Input that is all refused would prove nothing."""
    outcomes = Counter()
    for item in inputs:
        try:
            outcomes[check(item)] += 1
        except Exception as error:
            raise AssertionError(f"on {item!r}") from error
    print(check.__name__, dict(outcomes))
    assert outcomes["agreed"] > sum(outcomes.values()) / 20
    assert outcomes["refused"]
