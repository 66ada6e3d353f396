"""Chunk strengths against the cell means published by Meulemans & Van der Linden (1997), JEP:LMC 23."""

import pytest

from seqbayes.models.scores import score

TRAINING = {
    "1a": "MXRVXT VMTRRRR MXTRRR VXVRMXT VXVRVM VMRVVVV MXRTMVR VMRMXTR MXR VMRMVRV MVRVM "
    "VMRMVRM VMRMVXR MXRTVXT MXRMVXR MVXTR",
    "2a": "MXRVVVV MVXRMXT MVRVVV VMRVXT VXTRRRR MXRVXVR VMRVVVM VMRMVR VXVRVMT MXRMVRV "
    "MVXTRX MVXRVMR MXRVMRM VMRVMRV VMRVVM VMRVXVT MVXTRR MVXRM MXRMVRM MXTRRRX "
    "VMRTMXR MXTRR MVR VMTX VXVTRR MXRMVR MVXRVXT VXVTRRX VMRVMTR MVXRMXR MXRVXTR "
    "MVXRVV",
}
CELLS = [  # experiment, global strength, anchor strength, test strings
    ("1a", 4.63, 2.91, "MVXR MVXRMXR MXRVMRV MXRVVM MXT MXTR VMRTMXR VMRTVXT"),
    ("1a", 2.57, 1.0, "MVXTRRX VMTRRRX VXTRRX VXTRX VXVT VXVTR VXVTRX VXVTX"),
    ("1a", 4.67, 2.75, "MVRMXR MXRMXRR MXRVMXR VMRMTR VMRR VMRT VMV VMVMXT"),
    ("1a", 2.57, 0.94, "MTR MTXRMTR MVTRVVV MVXRMTR MVXTT VMTRRRT VRTX VXVRTXT"),
    ("2a", 9.69, 4.78, "MVXRVVV MXRMVXT MXRMXRM MXRVMT MXRVXVT VMRVMRM VMRVXTR VXVRVXT"),
    ("2a", 6.17, 3.31, "MXRMXTX MXRTVMR VMRTVXT VMTRRRX VXTX VXVTR VXVTRX VXVTX"),
    ("2a", 9.71, 4.44, "MVRMVXT MVRMXR MVRVMRM MVRVXRM MVRVXT MXRVXRM VMRVVMR VMRVXRM"),
    ("2a", 6.3, 3.41, "MVRVRRX MXTRVX VMRTMTR VMRTRXT VXVMRRR VXVRX VXVTMXT VXVTRMR"),
]


@pytest.mark.parametrize(("experiment", "chunk", "anchor", "strings"), CELLS)
def test_cell_means(experiment, chunk, anchor, strings):
    scores = score(strings.split(), TRAINING[experiment].split())
    assert scores["chunk_strength"].mean() == pytest.approx(chunk, abs=0.01)
    assert scores["anchor_strength"].mean() == pytest.approx(anchor, abs=0.01)
