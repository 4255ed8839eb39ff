"""Which model is better, on what, and how surely."""

from collections import Counter
from dataclasses import dataclass

from calreport import formatting as fmt
from calreport.report.sentences.phrases import quoted, starting, the_outcome, when
from calreport.report.view import Reader, View, firsts
from calreport.results import Comparison

MEASURES = {
    "separation": "at telling high risk from low",
    "accuracy": "in overall accuracy",
    "average": "in its average prediction",
    "benefit": "for decisions",
}


@dataclass(frozen=True)
class Match:
    """All comparisons of two models on one outcome."""

    view: View
    versus: str
    comparisons: list[Comparison]

    @property
    def models(self) -> tuple[str, str]:
        return self.view.model, self.versus

    def other(self, model: str) -> str:
        return self.versus if model == self.view.model else self.view.model

    def won(self, model: str, certainty: str) -> list[Comparison]:
        return [each for each in self.comparisons if each.better == model and each.certainty == certainty]

    @property
    def clear_winners(self) -> list[str]:
        return [model for model in self.models if self.won(model, "clear")]


def matches(reader: Reader) -> list[Match]:
    grouped: dict[tuple, list[Comparison]] = {}
    for each in reader.results.comparisons:
        grouped.setdefault((each.place, each.versus), []).append(each)
    return [Match(reader.by_place[place], versus, own) for (place, versus), own in grouped.items()]


def by_consequence(reader: Reader) -> list[Match]:
    """Those of the outcomes that a document shows, the ones with a clear winner first."""
    every = matches(reader)
    own = [each for each in every if any(view in reader.events for view in each.view.rivals)] or every
    return sorted(own, key=lambda each: not each.clear_winners)


def leading(reader: Reader) -> list[Match]:
    """The matches of the model that wins most, on the one outcome that page one should speak of."""
    if not (every := matches(reader)):
        return []
    first = max(
        every, key=lambda each: (bool(each.clear_winners), reader.primary in each.view.rivals, not each.view.stays)
    )
    own = [each for each in every if each.view in first.view.rivals]
    record: Counter[str] = Counter(dict.fromkeys((model for each in own for model in each.models), 0))
    for match in own:
        for winner in match.clear_winners:
            record[winner] += 1
            record[match.other(winner)] -= 1
    best = record.most_common(1)[0][0]
    return [each for each in own if best in each.models]


def champion(reader: Reader) -> str | None:
    """The model that is clearly better than every other there, and nowhere in the study clearly worse."""
    winners = {tuple(each.clear_winners) for each in leading(reader)}
    if len(winners) != 1 or len(best := winners.pop()) != 1:
        return None
    beaten = any(each.other(best[0]) in each.clear_winners for each in matches(reader) if best[0] in each.models)
    return None if beaten else best[0]


def _measure(match: Match, model: str, comparison: Comparison, brief: bool) -> str:
    table, words = match.view.reader.table, MEASURES[comparison.measure]
    if comparison.measure == "separation" and not brief:
        own, other = (table.value(match.view.place.by(each), "auc") for each in (model, match.other(model)))
        if own is not None and other is not None and comparison.certainty == "clear":
            return f"{words} (right for {fmt.count(100 * own)} pairs in 100, against {fmt.count(100 * other)})"
    if comparison.measure == "benefit":
        won = [each for each in match.won(model, comparison.certainty) if each.measure == "benefit"]
        return f"{words} at {fmt.listing([fmt.plain_percent(each.threshold or 0.0) for each in won])}"
    return words


def outcome_of(match: Match, brief: bool, verb: str) -> str:
    clauses: list[str] = []
    for certainty, adverb in (("clear", "clearly"), ("slight", "slightly")):
        for model in match.models:
            won = firsts(match.won(model, certainty), lambda each: each.measure)
            # A model's slight wins add nothing to its clear ones.
            if won and not (certainty == "slight" and model in match.clear_winners):
                than = "" if clauses else f" than {quoted(match.other(model))}"
                measures = fmt.listing([_measure(match, model, each, brief) for each in won])
                clauses.append(f"{quoted(model)} {verb} {adverb} better{than} {measures}")
    if not clauses:
        return f"the data do not settle whether {' or '.join(map(quoted, match.models))} {verb} better"
    return "; ".join(clauses)


def _about(match: Match) -> str:
    """The outcome, where the study has several."""
    view = match.view
    if len(view.reader.views) == len(view.rivals):
        return ""
    time = f" {when(view)}{starting(view)}" if view.reader.several_cohorts else ""
    return f"For {the_outcome(view)}{time}, "


def placed(match: Match, *, brief: bool = False, past: bool = False) -> str:
    return fmt.capital(f"{_about(match)}{outcome_of(match, brief, 'was' if past else 'is')}.")


def advantage(match: Match, model: str, *, named: bool) -> str:
    """Of a model that has just been called clearly better."""
    won = firsts(match.won(model, "clear"), lambda each: each.measure)
    than = f" than {quoted(match.other(model))}" if named else ""
    measures = fmt.listing([_measure(match, model, each, False) for each in won])
    return fmt.capital(f"{_about(match)}it does better{than} {measures}.")
