"""Each arm's name, pulls and mean reward, and the last pull, as text or as a picture."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bandit_gym import checks
from bandit_gym.text import DEFAULT_FONT, font_with, printable, table_lines

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

Frame = str | NDArray[np.uint8]

RENDER_MODES = ["ansi", "rgb_array"]

_HEADINGS = ("arm", "pulls", "mean reward")
_MOST_ROWS = 100
_ROWS_IN_A_COLUMN = 25
_COLUMN_WIDTH, _ROW_HEIGHT, _MARGIN = 640, 24, 16
_BAR_LEFT, _BAR_WIDTH = 440, 140
_BAR, _LAST_BAR, _LAST_ROW = "#0072B2", "#D55E00", "#FDEBD9"


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else checks.check_choice("render_mode", mode, RENDER_MODES)


class Scoreboard:
    """What the player of one episode has seen. It gives away nothing about the true means."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._pulls = [0] * len(names)
        self._totals = [0.0] * len(names)
        self._last_arm, self._last_reward = -1, 0.0

    def record(self, arm: int, reward: float) -> None:
        self._pulls[arm] += 1
        self._totals[arm] += reward
        self._last_arm, self._last_reward = arm, reward

    def render(self, mode: str | None) -> Frame:
        return self._text() if mode == "ansi" else self._picture()

    def _title(self) -> str:
        if self._last_arm < 0:
            return "No pulls yet"
        name = printable(self._names[self._last_arm], 22)
        return f"Pull {sum(self._pulls):,}: arm {name} paid {self._last_reward:.6g}"

    def _shown_arms(self) -> list[int]:
        """All arms or, of too many to read, the most pulled."""
        by_interest = sorted(range(len(self._names)), key=lambda arm: (arm != self._last_arm, -self._pulls[arm]))
        return sorted(by_interest[:_MOST_ROWS])

    def _cells(self, arm: int) -> tuple[str, str, str]:
        pulls = self._pulls[arm]
        return (
            printable(self._names[arm], 22),
            f"{pulls:,}",
            f"{self._totals[arm] / pulls:.4g}" if pulls else "-",
        )

    def _text(self) -> str:
        rows = [(*self._cells(arm), "< last" if arm == self._last_arm else "") for arm in self._shown_arms()]
        return "\n".join([self._title(), *table_lines([(*_HEADINGS, ""), *rows]), ""])

    def _picture(self) -> NDArray[np.uint8]:
        from PIL import Image, ImageDraw

        arms = self._shown_arms()
        columns = math.ceil(len(arms) / _ROWS_IN_A_COLUMN)
        rows = math.ceil(len(arms) / columns)
        # Video encoders want sides that are multiples of 16.
        height = 16 * math.ceil(((rows + 2) * _ROW_HEIGHT + 2 * _MARGIN) / 16)
        image = Image.new("RGB", (columns * _COLUMN_WIDTH, height), "white")
        pen = ImageDraw.Draw(image)

        def write_row(left: int, top: int, cells: Sequence[str], colour: str) -> None:
            for text, x, anchor in zip(cells, (_MARGIN, 290, 400, _BAR_LEFT), ("lm", "rm", "rm", "lm"), strict=False):
                pen.text((left + x, top + _ROW_HEIGHT // 2), text, colour, _font_for(text), anchor)

        write_row(0, _MARGIN // 2, [self._title()], "black")
        all_pulls = max(1, sum(self._pulls))
        for index, arm in enumerate(arms):
            column, row = divmod(index, rows)
            left, top = column * _COLUMN_WIDTH, _MARGIN + (row + 2) * _ROW_HEIGHT
            if row == 0:
                write_row(left, top - _ROW_HEIGHT, (*_HEADINGS, "share of the pulls"), "dimgray")
            if arm == self._last_arm:
                pen.rectangle((left + 8, top, left + _COLUMN_WIDTH - 8, top + _ROW_HEIGHT), _LAST_ROW)
            write_row(left, top, self._cells(arm), "black")
            share = self._pulls[arm] / all_pulls
            right = left + _BAR_LEFT + _BAR_WIDTH * share
            bar = (left + _BAR_LEFT, top + 5, right, top + _ROW_HEIGHT - 5)
            pen.rectangle(bar, _LAST_BAR if arm == self._last_arm else _BAR)
            pen.text((right + 5, top + _ROW_HEIGHT // 2), f"{share:.0%}", "black", _font(DEFAULT_FONT), "lm")
        return np.array(image)


class Scoreboards:
    """Those of many environments. In a mode such as "ansi_list" they keep a frame of each step until it is read."""

    def __init__(self, names: Sequence[str], count: int, mode: str) -> None:
        self._names, self._mode, self._collects = names, mode.removesuffix("_list"), mode.endswith("_list")
        self._boards = [Scoreboard(names) for _ in range(count)]
        self._frames: list[list[Frame]] = [[] for _ in range(count)]

    def reset(self, which: NDArray[np.bool_], restarted: NDArray[np.bool_]) -> None:
        for env in np.flatnonzero(which):
            if restarted[env]:
                self._boards[env] = Scoreboard(self._names)
            if self._collects:
                self._frames[env] = [self._boards[env].render(self._mode)]

    def record(self, which: NDArray[np.bool_], arms: NDArray[np.int64], rewards: NDArray[np.float64]) -> None:
        for env in np.flatnonzero(which):
            self._boards[env].record(int(arms[env]), float(rewards[env]))
            if self._collects:
                self._frames[env].append(self._boards[env].render(self._mode))

    def render(self) -> tuple[Frame | list[Frame], ...]:
        if not self._collects:
            return tuple(board.render(self._mode) for board in self._boards)
        frames, self._frames = self._frames, [[] for _ in self._boards]
        return tuple(frames)


def _font_for(text: str) -> "FreeTypeFont":
    return _font(next((family for family in map(font_with, text) if family != DEFAULT_FONT), DEFAULT_FONT))


@cache
def _font(family: str) -> "FreeTypeFont":
    from matplotlib import font_manager
    from PIL import ImageFont

    return ImageFont.truetype(str(font_manager.findfont(font_manager.FontProperties(family=[family]))), 14)
