"""Controls for the typed options of a plugin's manifest."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QWidget

from thyroview.analysis.manifest import ChoiceOption, NumberOption, Option
from thyroview.analysis.request import OptionValue
from thyroview.ui.widgets import button, column, label, menu_text, row, tooltip

Changed = Callable[[OptionValue | None], None]
"""Called with the new value; None leaves it to the model again."""
_SETTLE_MS = 80
_MOST_STEPS = 10_000


class NumberSlider(QWidget):
    def __init__(
        self, option: NumberOption, value: float | None, fitted: float | None, changed: Changed
    ) -> None:
        super().__init__()
        self._option = option
        self._changed = changed
        self._usual = fitted if option.default is None else option.default
        self._step = max(option.step, (option.maximum - option.minimum) / _MOST_STEPS)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(option.title)
        self.slider.setRange(0, round((option.maximum - option.minimum) / self._step))
        self._shown = label(wrap=False)
        self._shown.setMinimumWidth(36)
        self._place(self._usual if value is None else value)
        self._settled = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settled.timeout.connect(self._report)
        self.slider.valueChanged.connect(self._moved)
        title = label(option.title, "muted", wrap=False)
        self.setLayout(row(title, self.slider, self._shown, button("Reset", self._reset, "link")))

    @property
    def value(self) -> float:
        return min(round(self._option.minimum + self.slider.value() * self._step, 9), self._option.maximum)

    def _place(self, value: float | None) -> None:
        place = (self._option.minimum + self._option.maximum) / 2 if value is None else value
        self.slider.setValue(round((place - self._option.minimum) / self._step))
        self._shown.setText("auto" if value is None else f"{value:.3g}")

    def _moved(self) -> None:
        self._shown.setText(f"{self.value:.3g}")
        self._settled.start()

    def _report(self) -> None:
        self._changed(self.value)

    def _reset(self) -> None:
        self._place(self._usual)
        self._settled.stop()
        self._changed(None)


def option_control(option: Option, value: OptionValue | None, fitted: object, changed: Changed) -> QWidget:
    """`value` is the user's choice so far, and `fitted` the model card's setting of the same name."""
    control: QWidget
    if isinstance(option, NumberOption):
        from_card = float(fitted) if isinstance(fitted, int | float) else None
        control = NumberSlider(option, None if value is None else float(value), from_card, changed)
    else:
        current = next((each for each in (value, option.default, fitted) if each is not None), None)
        control = QWidget()
        if isinstance(option, ChoiceOption):
            choices = QComboBox()
            choices.setAccessibleName(option.title)
            choices.addItems(option.choices)
            choices.setCurrentIndex(choices.findText(str(current), Qt.MatchFlag.MatchFixedString))
            choices.currentTextChanged.connect(changed)
            control.setLayout(row(label(option.title, "muted", wrap=False), choices, None))
        else:
            switch = QCheckBox(menu_text(option.title))
            switch.setChecked(bool(current))
            switch.toggled.connect(changed)
            control.setLayout(column(switch))
    if option.help:
        control.setToolTip(tooltip(option.help))
    return control


def option_controls(
    options: Mapping[str, Option],
    values: Mapping[str, OptionValue],
    fitted: Mapping[str, object],
    changed: Callable[[str, OptionValue | None], None],
) -> list[QWidget]:
    return [
        option_control(option, values.get(name), fitted.get(name), partial(changed, name))
        for name, option in options.items()
    ]
