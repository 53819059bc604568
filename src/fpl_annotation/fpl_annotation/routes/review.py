"""Looking over what was judged: the vocabulary, the people, and the episodes with their scores."""

import heapq
from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from fpl_annotation.agreement import consensus, win_rates
from fpl_annotation.routes.compare import clip
from fpl_annotation.scores import ScoreBoard
from fpl_annotation.suggestions import Embedder, suggest
from fpl_annotation.workspace import Workspace
from fpl_core.errors import UserError
from fpl_core.grades import described
from fpl_core.judgement import question_of
from fpl_core.judging.vocabulary import Decision

MOST_LISTED = 200


def routes(workspace: Workspace, board: ScoreBoard, embed: Embedder | None) -> APIRouter:
    router = APIRouter()

    @router.get("/vocabulary")
    def vocabulary() -> list[dict[str, Any]]:
        counts: Counter[str] = Counter(dict.fromkeys(workspace.vocabulary.mapped, 0))
        for wording, count in workspace.counts()[0].items():
            counts[question_of(wording)] += count
        axes = defaultdict(list)
        for wording, count in counts.most_common():
            question, is_reversed = workspace.vocabulary.resolve(wording)
            axes[question].append({"wording": wording, "reversed": is_reversed, "judgements": count})
        return [{"question": question, "wordings": wordings} for question, wordings in axes.items()]

    @router.post("/vocabulary")
    def decide(decision: Decision) -> None:
        workspace.decide(decision)

    @router.get("/suggestions")
    def suggestions() -> dict[str, Any]:
        judgements, problem = workspace.on_axes(), None
        try:
            found = suggest(judgements, workspace.vocabulary, embed)
        except UserError as error:
            found, problem = suggest(judgements, workspace.vocabulary), f"Only words are matched, not meaning. {error}"
        return {"suggestions": found[:MOST_LISTED], "problem": problem}

    @router.get("/people")
    def people(annotator: str = "") -> dict[str, Any]:
        found = consensus(workspace.on_axes())
        own = (judgement for judgement in workspace.standing() if judgement.annotator == annotator)
        return {
            "axes": found.axes,
            "people": found.people,
            "disputed": len(found.disputes),
            "disputes": [asdict(dispute) for dispute in found.disputes[:MOST_LISTED]],
            "own": heapq.nlargest(MOST_LISTED, own, key=lambda judgement: judgement.created),
        }

    @router.get("/episodes")
    def episodes() -> JSONResponse:
        counts = Counter(
            episode for j in workspace.standing() if j.winner != "skip" for episode in (j.episode_a, j.episode_b)
        )
        rows = [
            clip(info)
            | {"policy": info.policy or info.source, "outcome": info.outcome, "flags": info.flags}
            | {"judgements": counts[info.id], "held_out": info.held_out}
            for info in workspace.episodes.values()
        ]
        model = {"name": board.model, "axes": board.trained, "problem": board.problem}
        return JSONResponse({"episodes": rows, "coverage": workspace.coverage(), "model": model})

    @router.get("/values")
    def values(axis: str) -> JSONResponse:
        """The model's z-scores or, until there are any, how each episode fared in its judgements."""
        question, is_reversed = workspace.vocabulary.resolve(axis)
        pending = board.want(question)
        if scores := board.scores.get(question, {}).copy():
            unit, found = "z-score", {episode: score.z for episode, score in scores.items()}
        else:
            wordings = {w for w in workspace.counts()[0] if workspace.vocabulary.resolve(w)[0] == question}
            judged = workspace.vocabulary.apply(j for j in workspace.standing() if j.axis in wordings)
            unit, found = "net wins", win_rates(judged)
        found = {episode: round(-value if is_reversed else value, 3) for episode, value in found.items()}
        return JSONResponse({"unit": unit, "pending": pending, "values": found})

    @router.get("/traces/{episode}")
    def traces(episode: str) -> list[dict[str, object]]:
        name = workspace.episode(episode).id
        return [described(row[name]) | {"axis": question} for question, row in board.scores.items() if name in row]

    return router
