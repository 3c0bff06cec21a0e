"""Holds the reading of molecules against RDKit: atoms, bonds and labels, other spellings of each molecule, and speed.

Usage: python scripts/check_molecules.py [--parts graphs spellings speed] [--most N] [--scaffolds FILE]
"""

import argparse
import csv
import gzip
import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds import MurckoScaffold

from common import dataset, entrotree, print_table, verdict

Row = dict[str, Any]

SETS = ["bace", "bbbp", "esol", "freesolv", "hiv", "lipo", "muv", "tox21"]
PUBLISHED = ["BBBP.csv.gz", "ESOL_delaney-processed.csv.gz", "NCI41.sdf.gz"]
FILES = [f"{name}.csv.gz" for name in SETS] + [f"as-published/{name}" for name in PUBLISHED]

EQUAL_SHARE = 0.995
# RDKit finds no ring through a metal's dative bonds, so some complexes differ in their labels.
ALIKE_SHARE = 0.99
TIME_SHARE = 0.5


@dataclass(frozen=True)
class Sample:
    """Some of a file's records, spread evenly, as a file of the same format."""

    path: Path
    # RDKit's reading of each record, or None where it refuses one.
    molecules: list[Any]
    # Each record's SMILES. An SDF file has none.
    smiles: list[str]


def sample(name: str, most: int | None, folder: Path) -> Sample:
    with gzip.open(dataset(f"molecules/{name}"), "rt") as file:
        text = file.read()
    is_sdf = name.endswith(".sdf.gz")
    header, *records = ["", *text.split("$$$$\n")[:-1]] if is_sdf else text.splitlines(keepends=True)
    records = records[:: -(-len(records) // (most or len(records)))]
    path = folder / Path(name).stem
    path.write_text(header + "".join(record + "$$$$\n" * is_sdf for record in records))
    if is_sdf:
        return Sample(path, [Chem.MolFromMolBlock(record) for record in records], [])
    smiles = [row["smiles"].strip() for row in csv.DictReader([header, *records])]
    return Sample(path, [Chem.MolFromSmiles(one) for one in smiles], smiles)


def convert(path: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as output:
        entrotree("convert", path, "-o", output, "--overwrite")
        return pq.read_table(output, columns=["num_nodes", "num_edges", "edge_index", "node_label_texts"]).to_pylist()


def label(atom: Any) -> str:
    hydrogens, charge = atom.GetTotalNumHs(includeNeighbors=True), atom.GetFormalCharge()
    degree = sum(other.GetAtomicNum() != 1 for other in atom.GetNeighbors())
    formula = atom.GetSymbol() + {0: "", 1: "H"}.get(hydrogens, f"H{hydrogens}")
    formula += {0: "", 1: "+", -1: "-"}.get(charge, f"{charge:+}")
    return f"{formula} D{degree}" + " ring" * atom.IsInRing()


def compare(row: Row, molecule: Any) -> Iterator[str]:
    """What `row` has as RDKit's molecule does."""
    atoms = [atom for atom in molecule.GetAtoms() if atom.GetAtomicNum() != 1]
    nodes = {atom.GetIdx(): node for node, atom in enumerate(atoms)}
    ends = (
        [nodes.get(bond.GetBeginAtomIdx(), -1), nodes.get(bond.GetEndAtomIdx(), -1)] for bond in molecule.GetBonds()
    )
    bonds = sorted((min(pair), max(pair)) for pair in ends if -1 not in pair)
    if (row["num_nodes"], row["num_edges"]) == (len(atoms), len(bonds)):
        yield "counts"
    if list(zip(*row["edge_index"], strict=True)) == bonds and row["node_label_texts"] == list(map(label, atoms)):
        yield "graphs"


def graphs(given: Sample) -> tuple[list[object], bool]:
    pairs = [pair for pair in zip(convert(given.path), given.molecules, strict=True) if pair[1] is not None]
    equal = Counter(what for row, molecule in pairs for what in compare(row, molecule))
    cells = [len(given.molecules), len(given.molecules) - len(pairs), len(pairs) - equal["counts"]]
    is_met = equal["counts"] >= EQUAL_SHARE * len(pairs) and equal["graphs"] >= ALIKE_SHARE * len(pairs)
    return [*cells, len(pairs) - equal["graphs"]], is_met


def shuffled(molecule: Any, generator: random.Random) -> Any:
    return Chem.RenumberAtoms(molecule, generator.sample(range(molecule.GetNumAtoms()), molecule.GetNumAtoms()))


def kekule(molecule: Any) -> str:
    copy = Chem.Mol(molecule)
    Chem.Kekulize(copy, clearAromaticFlags=True)
    return Chem.MolToSmiles(copy, canonical=False, kekuleSmiles=True) + "\n"


SPELLINGS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "Atom order": (".smi", lambda molecule: Chem.MolToSmiles(molecule, canonical=False) + "\n"),
    "Kekulé": (".smi", kekule),
    "Hydrogens": (".smi", lambda molecule: Chem.MolToSmiles(Chem.AddHs(molecule), canonical=False) + "\n"),
    "SDF": (".sdf", lambda molecule: Chem.MolToMolBlock(molecule, includeStereo=False) + "$$$$\n"),
}


def label_counts(path: Path) -> list[Any]:
    """Each molecule's WL-ET counts, which change with its labels, its bonds or its tree."""
    with tempfile.TemporaryDirectory() as output:
        entrotree("features", path, "-o", output, "--overwrite")
        rows = pq.read_table(output).drop_columns(["id"]).to_pylist()
    # Ids may repeat, but each molecule's rows end with its root.
    ends = [place + 1 for place, row in enumerate(rows) if row["level"] == 3]
    return [rows[start:end] for start, end in pairwise([0, *ends])]


def spellings(given: Sample) -> tuple[list[object], bool]:
    generator = random.Random(0)
    pairs = [pair for pair in zip(label_counts(given.path), given.molecules, strict=True) if pair[1] is not None]
    changed = []
    for suffix, spell in SPELLINGS.values():
        path = given.path.with_name("respelled" + suffix)
        path.write_text("".join(spell(shuffled(molecule, generator)) for _, molecule in pairs))
        changed.append(sum(new != old for new, (old, _) in zip(label_counts(path), pairs, strict=True)))
    return [len(pairs), *changed], max(changed) < (1 - EQUAL_SHARE) * len(pairs)


def speed(given: Sample) -> tuple[list[object], bool]:
    with tempfile.TemporaryDirectory() as output:
        own = entrotree("convert", given.path, "-o", output, "--overwrite", "--workers", 1, repeats=3).cpu
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    start = time.process_time()
    for molecule in filter(None, map(Chem.MolFromSmiles, given.smiles)):
        morgan.GetFingerprint(molecule)
    peer = time.process_time() - start
    return [len(given.smiles), f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.2f}"], own <= TIME_SHARE * peer


@dataclass(frozen=True)
class Part:
    title: str
    header: list[str]
    check: Callable[[Sample], tuple[list[object], bool]]
    files: list[str]


PARTS = {
    "graphs": Part(
        "Molecules that differ from RDKit's",
        ["Records", "RDKit refuses", "In numbers of atoms or bonds", "In any bond or label"],
        graphs,
        FILES,
    ),
    "spellings": Part("Molecules whose counts change with the spelling", ["Molecules", *SPELLINGS], spellings, FILES),
    "speed": Part(
        "From SMILES to trees in Parquet, against RDKit's Morgan fingerprints (processor seconds, one core)",
        ["Molecules", "entrotree", "RDKit", "Share"],
        speed,
        ["hiv.csv.gz", "lipo.csv.gz", "muv.csv.gz", "tox21.csv.gz"],
    ),
}


def scaffolds(given: Sample) -> list[list[str]]:
    """Each SMILES with that of its scaffold, without stereochemistry."""
    pairs = zip(given.smiles, given.molecules, strict=True)
    return [[smiles, MurckoScaffold.MurckoScaffoldSmiles(mol=molecule)] for smiles, molecule in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--most", type=int, metavar="N", help="take no more than N molecules of each file")
    parser.add_argument("--scaffolds", type=Path, metavar="FILE", help="write RDKit's scaffolds here, as JSON")
    arguments = parser.parse_args()
    rdBase.DisableLog("rdApp.*")
    verdicts = []

    def rows(part: Part, folder: Path) -> Iterator[list[object]]:
        for name in part.files:
            cells, is_met = part.check(sample(name, arguments.most, folder))
            verdicts.append(is_met)
            yield [name, *cells, verdict(is_met)]

    with tempfile.TemporaryDirectory() as folder:
        for part in (PARTS[name] for name in arguments.parts):
            print_table(part.title, ["File", *part.header, "Target"], rows(part, Path(folder)))
        if arguments.scaffolds:
            found = {name: scaffolds(sample(f"{name}.csv.gz", arguments.most, Path(folder))) for name in SETS}
            arguments.scaffolds.write_text(json.dumps(found))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
