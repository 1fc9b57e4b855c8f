"""The programs of examples/models and examples/paper. Usage: test_examples.py TLBENCH [TEST...]"""

import unittest
from pathlib import Path

import numpy as np
from running import InScratchFolder, document, tlbench

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SMALL_SIZES = {
    "models/attention_gradient": "h:2,q:37,p:37,d:9",
    "models/circuit": "a:3,b:3,c:3,d:3,e:3,A:3,B:3,C:3,D:3,E:3",
    "models/embedding_gradient": "n:101,e:37,r:5,d:19",
    "models/hmm": "t:21,r:7,s:7",
    "models/kmeans": "n:203,k:5,d:7",
    "models/mlp_gradient": "b:9,i:21,j:17,k:19",
    "models/rnn": "t:11,b:3,i:17,j:17,k:5",
    "models/rnn_gradient": "t:11,b:3,i:17,j:17,k:5",
    "models/state_space": "t:50,c:19",
    "models/viterbi": "t:21,r:7,s:7",
    "paper/bayesian_network": "Truth:2",
    "paper/convolution": "x:9,y:10,c:3,o:5",
    "paper/embedding_space": "i:65,j:65,k:65",
    "paper/gnn": "n:61,m:61,d:7,c:7",
    "paper/kernel_machine": "q:19,i:33,j:5",
    "paper/mlp": "e:19,j:9,k:9",
    "paper/perceptron": "e:33,i:19",
    "paper/rnn": "t:21,i:9,j:9,k:5",
    "paper/transformer": "b:2,p:9,q:9,v:21,d:12",
}


def results(name: str) -> dict:
    return {o["name"]: o["values"] for o in document("values", "run", f"{EXAMPLES}/{name}.tl")["outputs"]}


class Examples(InScratchFolder):
    def test_each_is_verified_on_every_back_end(self) -> None:
        found = [f"{folder}/{path.stem}" for folder in ("models", "paper") for path in (EXAMPLES / folder).glob("*.tl")]
        self.assertCountEqual(found, SMALL_SIZES)
        for name, sizes in SMALL_SIZES.items():
            with self.subTest(name):
                done = tlbench(f"{EXAMPLES}/{name}.tl", "-d", sizes, "-b", "cpu,blas,reference", "--require-verified",
                               "--phase", "execution", "-n", "1", "--batch", "1", "--warmup", "0")
                self.assertEqual(done.stdout.count("verified (full)"), 3)
                self.assertEqual(tlbench("explain", f"{EXAMPLES}/{name}.tl", "-b", "cpu").stderr, "")

    def test_wet_grass_is_evidence_of_rain(self) -> None:
        found = results("paper/bayesian_network")
        self.assertAlmostEqual(found["Evidence"], 0.6471, 6)
        self.assertAlmostEqual(found["RainGivenWet"], 0.4581 / 0.6471, 6)

    def test_embeddings_deduce_the_grandparents(self) -> None:
        found = np.round(results("paper/embedding_space")["Grandparent"], 3)
        self.assertEqual(np.argwhere(found).tolist(), [[0, 2], [0, 3], [1, 4]])


if __name__ == "__main__":
    unittest.main()
