"""What to train, on what, and where to put it."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QLineEdit, QListWidget, QSpinBox, QWidget

from thyroview.errors import ThyroViewError
from thyroview.ui.analysis.library import Library
from thyroview.ui.training.order import SHIPPED, STORE, Order
from thyroview.ui.widgets import button, column, label, row

_DATA_KINDS = (
    "Folders named by class, a CSV or Excel label table, LabelMe files, image and mask pairs, or TN5000 or DDTI "
    "as downloaded. The class names come from the data."
)
_FOLLICULAR = (
    "Tells follicular carcinoma from adenoma. No such model comes with ThyroView, because no public data exists. "
    "Put your histology-proven images in two folders named adenoma and carcinoma, add the folder that holds both, "
    "and train. The model then appears under Run all, as a choice in the attention plugin."
)


class OrderForm(QWidget):
    changed = Signal()

    def __init__(self, order: Order) -> None:
        super().__init__()
        self._wanted = order.recipe
        self.recipe = QComboBox()
        self.about = label(role="muted")
        self.data = QListWidget()
        self.data.setFixedHeight(58)
        self.data.addItems(order.data)
        self.out = QLineEdit(order.out, placeholderText="A new folder; that of an interrupted run resumes it")
        self.start_from = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.start_from.addItem("ImageNet weights, downloaded once: the full recipe", "")
        self.start_from.addItem("The shipped model: refit only its last layer, which is quick", SHIPPED)
        self._start_from(order.start_from)
        self.classes = QLineEdit(
            order.classes,
            placeholderText="From the data. To merge labels, negative class first: benign=2,3; malignant=4,5",
        )
        self.epochs = QSpinBox(maximum=10_000, value=order.epochs)
        self.epochs.setSpecialValueText("The recipe’s own")
        self.options = QLineEdit(order.options, placeholderText="name=value name=value")
        sources = row(
            button("Add folder…", self._add_folder),
            button("Add label table…", self._add_table),
            button("Add my ThyroView cases", lambda: self._add(STORE)),
            None,
            button("Remove", lambda: self.data.takeItem(max(self.data.currentRow(), 0))),
        )
        form = QFormLayout(self, horizontalSpacing=14)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Recipe", column(self.recipe, self.about, spacing=3))
        form.addRow("Cases", column(self.data, sources, label(_DATA_KINDS, "muted"), spacing=3))
        form.addRow("Model folder", row(self.out, button("Choose…", self._choose_out)))
        form.addRow("Classes", self.classes)
        form.addRow("Start from", row(self.start_from, button("Earlier model…", self._choose_start)))
        form.addRow("Epochs", row(self.epochs, label("Options", wrap=False), self.options, spacing=12))
        self.recipe.currentIndexChanged.connect(lambda: self.about.setText(self.recipe.currentData() or ""))
        self.out.textChanged.connect(self.changed)
        self.start_from.currentIndexChanged.connect(self.changed)
        self.start_from.setSizePolicy(self.out.sizePolicy())

    @property
    def folder(self) -> Path:
        return Path(self.out.text().strip()).absolute()

    def list_recipes(self, library: Library) -> None:
        wanted = self._wanted or self.recipe.currentText()
        self.recipe.clear()
        for offer in library.offers:
            for name in offer.manifest.recipes:
                about = f"{offer.manifest.title}. {offer.manifest.description}"
                self.recipe.addItem(name, _FOLLICULAR if name == "follicular" else about)
        self.choose(wanted)

    def choose(self, recipe: str) -> None:
        """Select a recipe now, or once the recipes are listed."""
        self._wanted = "" if self.recipe.count() else recipe
        self.recipe.setCurrentText(recipe)

    def order(self) -> Order:
        data = tuple(self.data.item(index).text() for index in range(self.data.count()))
        if not data:
            raise ThyroViewError("Add the cases to learn from.")
        if not self.out.text().strip():
            raise ThyroViewError("Choose a folder for the model.")
        settings = (
            self.epochs.value(),
            self.options.text(),
            self.start_from.currentData(),
            self.classes.text(),
        )
        return Order(self.recipe.currentText(), data, str(self.folder), *settings)

    def _add_folder(self) -> None:
        self._add(QFileDialog.getExistingDirectory(self, "Add a folder of cases"))

    def _add_table(self) -> None:
        self._add(
            QFileDialog.getOpenFileName(self, "Add a label table", "", "Tables (*.csv *.tsv *.xlsx)")[0]
        )

    def _add(self, path: str) -> None:
        if path and all(self.data.item(index).text() != path for index in range(self.data.count())):
            self.data.addItem(path)

    def _choose_out(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder for the model", self.out.text()):
            self.out.setText(folder)

    def _choose_start(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a model folder"):
            self._start_from(folder)

    def _start_from(self, choice: str) -> None:
        if self.start_from.findData(choice) < 0:
            self.start_from.addItem(choice, choice)
        self.start_from.setCurrentIndex(self.start_from.findData(choice))
