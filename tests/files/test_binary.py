import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from sbltheory.files import load

MATRIX = np.array([[1.0, 0, 3], [0, 5, 6]])


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def refused(path, message, name=None):
    with pytest.raises(ValueError, match=rf"\A.*{Path(path).name}: .*{message}.*\Z"):
        load(path, name)


@pytest.mark.parametrize("version", ["v6", "v7", "v7.3"])
def test_files_saved_by_matlab(shared, version):
    arrays, complexes, sparses, structs = (
        shared / "data" / "matlab" / f"{kind}_{version}.mat"
        for kind in ["array", "complex", "sparse", "struct"]
    )
    same(load(arrays, "a2x2"), [[1.0, 3], [4, 2]])
    same(load(arrays, "a1x2"), [[1.0, 2]])
    same(load(arrays, "a2x1"), [[1.0], [2]])
    same(load(complexes), [[1, -1, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j, 1j]])
    same(load(sparses, "sparse_eye"), np.eye(20))
    same(load(sparses, "sparse_logical"), np.eye(5))
    same(load(sparses, "sparse_zeros"), np.zeros((20, 20)))
    same(load(sparses, "sparse_complex"), (1 + 1j) * np.array([[0, 6, 0], [8, 0, 1], [0, 0, 9]]))
    same(load(structs, "s.c"), [[1.0, 2, 3]])
    same(load(structs, "s2(2).a"), [[2.0]])
    same(load(arrays, "a2x2x2"), load(arrays.with_name("array_v6.mat"), "a2x2x2"))
    refused(arrays, r"several.*a2x2 \(2, 2\)")
    refused(arrays, "empty or not numeric", "string")
    refused(arrays, "empty or not numeric", "empty")
    refused(structs, r"s\.b \(1, 2\)", "s")


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", ">f8", "c8"])
def test_types_are_widened(dtype):
    stored = MATRIX.astype(dtype)
    np.save("a.npy", np.asfortranarray(stored))
    np.savez_compressed("a.npz", A=stored, note="text")
    io.savemat("a.mat", {"A": stored, "note": "text"})
    for path in map(Path, ["a.npy", "a.npz", "a.mat"]):
        same(load(path.rename(path.name.upper())), stored.astype(np.result_type(stored, "f8")))


@pytest.mark.parametrize("version", ["4", "5"])
def test_sparse_and_dense_mat(version):
    io.savemat("a.mat", {"A": MATRIX, "S": sparse.csc_array(1j * MATRIX)}, format=version)
    same(load("a.mat", "A"), MATRIX)
    same(load("a.mat", "S"), 1j * MATRIX)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_sparse_npz(layout):
    sparse.save_npz("a.npz", sparse.coo_array(MATRIX).asformat(layout))
    same(load("a.npz"), MATRIX)


def test_nested_structs_and_cells():
    cell = np.array(["text", MATRIX], dtype=object)
    io.savemat("a.mat", {"s": {"inner": {"A": 2 * MATRIX}}, "c": cell})
    same(load("a.mat", "s.inner.A"), 2 * MATRIX)
    same(load("a.mat", "c{2}"), MATRIX)
    with h5py.File("b.mat", "w", userblock_size=512) as root:
        root["s/inner/A"] = np.rec.fromarrays(
            [MATRIX.T, -MATRIX.T], [("real", "f4"), ("imag", "f4")]
        )
        root["c"] = np.array([[root["s/inner/A"].ref]], dtype=h5py.ref_dtype)
        classes = {"s": "struct", "s/inner": "struct", "s/inner/A": "single", "c": "cell"}
        for key, kind in classes.items():
            root[key].attrs["MATLAB_class"] = np.bytes_(kind)
    same(load("b.mat", "s.inner.A"), (1 - 1j) * MATRIX)
    same(load("b.mat", "c{1}"), (1 - 1j) * MATRIX)


def test_names_in_numpy_files():
    np.savez("a.npz", A=MATRIX, y=np.ones(2))
    same(load("a.npz", "y"), np.ones(2))
    refused("a.npz", r"A \(2, 3\), y \(2,\)")
    refused("a.npz", "no array named 'B'", "B")
    np.save("records.npy", np.rec.fromarrays(MATRIX, names="delay,power"))
    same(load("records.npy", "power"), MATRIX[1])
    np.save("a.npy", MATRIX)
    refused("a.npy", "leave out the name", "A")


class Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __reduce__(self):
        return open, ("unpickled", "w")


def test_pickles_are_never_loaded():
    np.save("a.npy", np.array([Marker()]))
    np.savez("a.npz", A=MATRIX, other=np.array([Marker()]))
    for path in ["a.pkl", "b.npy"]:
        Path(path).write_bytes(pickle.dumps(Marker()))
    refused("a.npy", "pickles")
    refused("a.npz", "pickles", "other")
    refused("a.pkl", "pickles")
    refused("b.npy", "not what its extension says")
    same(load("a.npz"), MATRIX)
    assert not Path("unpickled").exists()


def test_every_truncation_is_refused():
    np.save("a.npy", MATRIX)
    np.savez("a.npz", A=MATRIX)
    io.savemat("a.mat", {"A": MATRIX})
    io.savemat("b.mat", {"A": MATRIX}, do_compression=True)
    for path in map(Path, ["a.npy", "a.npz", "a.mat", "b.mat"]):
        whole = path.read_bytes()
        for size in range(0, len(whole), 7):
            path.write_bytes(whole[:size])
            refused(path, "; ")


def test_unusable_paths_and_contents():
    refused("absent.csv", "no such file")
    Path("folder.npy").mkdir()
    refused("folder.npy", "is a folder")
    Path("ascii.mat").write_text("1 2\n3 4\n")
    refused("ascii.mat", "not a binary MAT-file")
    with open("twice.npy", "wb") as stream:
        np.save(stream, MATRIX)
        np.save(stream, MATRIX)
    refused("twice.npy", "after its first array")
    np.savez("bad.npz", format="csr", shape=[1, 2], data=[1.0], indices=[99], indptr=[0, 1])
    refused("bad.npz", "damaged")


def test_oversized_arrays_are_refused_before_allocation():
    shape = (10**7, 10**7)
    sparse.save_npz("a.npz", sparse.coo_array(shape))
    with open("a.npy", "wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream, header)
    with h5py.File("a.mat", "w", userblock_size=512) as root:
        root.create_dataset("A", shape, "f8", chunks=(8, 8)).attrs["MATLAB_class"] = b"double"
    for path in ["a.npz", "a.npy", "a.mat"]:
        refused(path, "memory")
