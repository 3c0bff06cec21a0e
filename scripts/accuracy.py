"""Print the table of docs/accuracy.md for one kind of model.

    python scripts/accuracy.py [--model wl-et] [NAME ...]
"""

import argparse
from collections.abc import Iterator

from common import dataset, entrotree, print_table

TU = ["MUTAG", "PTC_MR", "PROTEINS", "DD", "ENZYMES", "NCI1", "IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY"]
SETS = {name: (f"tu/{name}.zip", f"splits/{name}.json") for name in TU} | {
    "COLLAB": ("dgcnn/COLLAB.txt.gz", "splits/COLLAB.json"),
    "PTC": ("dgcnn/PTC.txt.gz", "dgcnn/PTC_10fold_idx"),
    "ogbg-molbace": ("ogb/ogbg_molbace", "ogb/ogbg_molbace/split/scaffold"),
}


def rows(model: str, names: list[str]) -> Iterator[list[str]]:
    for name in names:
        data, splits = map(dataset, SETS[name])
        nested, paper = (
            entrotree("evaluate", data, "--splits", splits, "--model", model, "--protocol", protocol, "--json").json()
            for protocol in ["nested", "paper"]
        )
        fair, optimistic = (
            f"{100 * report['accuracy']:.1f}" + (f" ± {100 * report['std']:.1f}" if len(report["folds"]) > 1 else "")
            for report in [nested, paper]
        )
        rates = [f"{nested['macro_f1']:.3f}", f"{nested['roc_auc']:.3f}", f"{100 * nested['majority_rate']:.1f}"]
        yield [name, fair, *rates, f"{nested['twins'] / nested['test_graphs']:.0%}", optimistic]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="wl-et")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(SETS)}; all by default")
    arguments = parser.parse_args()
    header = ["Data set", "Nested accuracy", "Macro F1", "ROC AUC", "Majority class", "Twins", "`paper` accuracy"]
    print_table(arguments.model, header, rows(arguments.model, arguments.names or list(SETS)))


if __name__ == "__main__":
    main()
