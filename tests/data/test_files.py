"""Relations as people have them. Usage: test_files.py TLBENCH [TEST...]"""

import json
import unittest
from pathlib import Path
from typing import Any

import numpy as np
from running import InScratchFolder, document, facts_in, tlbench, write

PAIRS, LIST = "S[x, y] = E[x, y]", "S[x] = E[x]"
TRIANGLE = "0 1, 0 2, 1 2"
MARKET = "%%MatrixMarket matrix "
RATINGS = "user,item,rating,time\nann,pen,4,1700000000\nbob,pen,2,1700000500\n"


class Files(InScratchFolder):
    def reads(self, path: str, facts: str, *flags: str, program: str = PAIRS, says: str = "") -> None:
        """It says those words, or else gives no warning."""
        done = tlbench("run", "-e", program, "--input", f"E={path}", "--format", "csv", *flags)
        self.assertEqual(facts_in(done.stdout), facts, Path(path).read_bytes()[:200])
        if says:
            self.assertIn(says, done.stderr)
        else:
            self.assertNotIn("warning", done.stderr)

    def refuses(self, path: str, words: str, *flags: str, program: str = PAIRS) -> None:
        self.assertIn(words, tlbench("run", "-e", program, "--input", f"E={path}", *flags, status=1).stderr)


class Tables(Files):
    def test_one_graph_in_many_forms(self) -> None:
        for name, text in (
            ("pandas.csv", ",src,dst\n0,0,1\n1,0,2\n2,1,2\n"),
            ("filtered.csv", ",src,dst\n7,0,1\n3,0,2\n12,1,2\n"),
            ("saved_twice.csv", "Unnamed: 0,src,dst\n0,0,1\n1,0,2\n2,1,2\n"),
            ("unnamed.csv", ",0,1\n0,0,1\n1,0,2\n2,1,2\n"),
            ("weighted.csv", ",src,dst,w\n0,0,1,1.0\n0,0,2,1.0\n1,1,2,1.0\n"),
            ("spaced.txt", " src dst\n0 0 1\n1 0 2\n2 1 2\n"),
            ("german.csv", ";src;dst;w\n0;0;1;1,0\n1;0;2;1,0\n2;1;2;1,0\n"),
            ("r.csv", '"","from","to"\n"1",0,1\n"2",0,2\n"3",1,2\n'),
            ("r.txt", '"from" "to"\n"1" 0 1\n"2" 0 2\n"3" 1 2\n'),
            ("r.tsv", "from\tto\n1\t0\t1\n2\t0\t2\n3\t1\t2\n"),
            ("spaces.txt", "0 1\n0 2\n1 2\n"),
            ("aligned.edges", "  0   1 \r\n  0   2\r\n  1   2"),
            ("konect.tsv", "% sym unweighted\n% 3 3 3\n0 1\n0 2\n1 2\n"),
            ("tight.txt", '%edges, "quoted\n#3 3\n0 1\n0 2\n#more\n1 2\n'),
            ("snap.txt", "# Directed graph, a; b\n# Nodes: 3\tEdges: 3\n# From\tTo\n0\t1\n0\t2\n1\t2\n# end\n"),
            ("long.tsv", "# a comment\n" * 3000 + "0\t1\n0\t2\n1\t2\n"),
            ("snap.tsv.gz", "# FromNodeId\tToNodeId\n0\t1\n0\t2\n1\t2\n"),
            ("savetxt.csv", "".join(f"{x:.18e},{y:.18e}\n" for x, y in ((0, 1), (0, 2), (1, 2)))),
            ("savetxt.txt", "# x y\n0.00 1.00\n0.00 2.00\n1.00 2.00\n"),
            ("numbers.facts", "0\t1\n0\t2\n1\t2\n"),
        ):
            with self.subTest(name):
                self.reads(write(name, text), TRIANGLE)
        self.reads("pandas.csv", TRIANGLE, "-b", "reference", "-O", "none", says="passed over as row numbers")
        self.reads(write("round.csv", "x,y\n1e+03,2\n"), "1000 2")
        self.reads(write("mixed.txt", "0 1\t5\n"), "0 1 5", "--delimiter", "space")

    def test_names_keep_their_spaces_and_marks(self) -> None:
        self.reads(write("a.csv", "#a,b c\nb c,% d\n% d,#a\n"), "#a b c, % d #a, b c % d")
        self.reads(write("b.csv", "# tags, all\n#a,b\nb,#a\n#a,#a\nb,b\n"), "#a #a, #a b, b #a, b b", says="read as comments")
        self.reads(write("c.txt", "name\nRoom 101\nRoom 7\n"), "Room 101, Room 7", program=LIST)
        self.reads(write("d.txt", "0 5\n1 7\n"), "0 5, 1 7", "--header", "no", program=LIST, says="--delimiter space")
        self.reads(write("e.txt", '"Ann Lee" bob 2\nbob "Ann Lee" 3\n'), "Ann Lee bob 2, bob Ann Lee 3")
        self.refuses(write("f.csv", "Ann Lee,Bob\nBob,Cy\nCy Young\n"), "line 3: the row has 1 cell")

    def test_a_first_column_with_no_heading_may_be_an_axis(self) -> None:
        self.reads(write("series.csv", ",0\n0,1.5\n1,2.5\n"), "0 1.5, 1 2.5", program=LIST)
        self.reads(write("ids.csv", ",id\n0,5\n1,7\n"), "0 5, 1 7", program=LIST)
        self.reads(write("names.csv", ",who\n0,ann\n1,bob\n"), "ann, bob", program=LIST)
        for text, facts in (
            (",item,rating\nann,pen,4\nbob,pen,2\n", "ann pen 4, bob pen 2"),
            (",dst,w\n0,1,5\n0,2,3\n", "0 1 5, 0 2 3"),
            (",dst,w\n0,1,0.5\n1,2,3\n", "0 1 0.5, 1 2 3"),
        ):
            self.reads(write("e.csv", text), facts, says="is read as the first axis")

    def test_souffle(self) -> None:
        self.reads(write("a.facts", "ann\tbob\nbob\tcy\nann\tcy\n"), "ann bob, ann cy, bob cy")
        self.reads(write("b.facts", 'from\tto\n"a, b\t#c\n'), '"a, b #c, from to')
        self.reads(write("c.facts", "a,b\nc;d\n"), "a,b, c;d", program=LIST)
        rule = "S(x, y) <- E(x, y), x < y, y < 10"
        for name in ("d.facts", "d.tsv"):
            self.reads(write(name, "9\t-1\n-20\t9\n9\t10\n"), "'-20 9", program=rule)

    def test_ids(self) -> None:
        accounts = write("a.csv", "914328887,34428380\n17116707,914328887\n")
        self.reads(accounts, "17116707 914328887, 914328887 34428380", "-O", "none", says="too far apart")
        self.reads(accounts, "34428380", program="S[y] = E[914328887, y]")
        self.reads(accounts, "17116707", program="S(x) <- E(x, y), x < y")
        self.refuses(accounts, "'0' is not a member", program="S[y] = E[0, y]")
        self.reads(write("b.csv", "914328887.0,1e+08\n100000000,914328887\n"), "100000000 100000000, 914328887 914328887",
                   program="S[x, z] = E[x, y] E[y, z] + 0 E[y, x]")
        self.reads(write("c.csv", "1234567890123456789,1\n1234567890123456788,2\n"), "1234567890123456788 2, 1234567890123456789 1")
        kept = document("values", "run", "-e", "n = size(x) + 0 E[x, y]", "--input", "E=" + write("d.csv", "0,0\n2000,3\n"))
        self.assertEqual(kept["sizes"], {"x": 2001, "y": 4})
        printed = tlbench("explain", "-e", PAIRS, "--input", f"E={accounts}", "--emit", "tl").stdout
        self.assertIn("914328887,34428380,1", tlbench("run", "-e", printed, "--format", "csv").stdout)

    def test_many_names(self) -> None:
        ring = "".join(f"u{i},u{(i + 1) % 40003},{1 + i % 5}\n" for i in range(40003))
        self.reads(write("e.csv", ring), "u0 3", program='S[y] = E["u40002", y]')
        self.refuses(write("e.csv", ring + "u1,u7,x\n"), "line 40004: 'x' is not a number")

    def test_numbers_as_names(self) -> None:
        self.reads(write("a.csv", "from,to\n007,7\n7,010\n"), "007 7, 7 010", says="two spellings")
        self.reads("a.csv", "7 10, 7 7", "--numbers", "positions")
        self.reads(write("b.csv", "01,1\n02,2\n"), "1 1, 2 2")
        self.reads("b.csv", "01 1, 02 2", "--numbers", "E=names")
        self.reads(write("c.csv", "1,2\n2,3\nroot,1\n"), "1 2, 2 3, root 1", says="line 3 has 'root'")
        self.refuses("c.csv", "'root' is a name", program="index x : 5; " + PAIRS)
        for slip in ("NA", "inf", "#REF!", "about 2", "\uff12"):
            self.refuses(write("d.csv", f"1,2\n2,3\n3,{slip}\n"), f"line 3: '{slip}' is a name")
        self.refuses(write("e.csv", "1.5,2\n1.50,3\n2,2\n"), "--numbers E=names")
        self.reads("e.csv", "1.5 2, 1.50 3, 2 2", "--numbers", "names")
        self.refuses(write("f.csv", "10,20\n"), "--numbers E=names", "-d", "x:2")
        self.refuses("f.csv", "did you mean 'E'", "--numbers", "e=names")
        self.refuses("f.csv", "did you mean 'names'", "--numbers", "name")

    def test_picked_columns(self) -> None:
        path = write("e.csv", RATINGS)
        self.refuses(path, "--columns E=1,2,3")
        self.reads(path, "ann pen 4, bob pen 2", "--columns", "E=1,2,3")
        self.reads(path, "pen ann, pen bob", "--columns", "1,3", "--columns", "E=item,user")
        self.reads(write("titled.csv", "Ratings, 2020\n" + RATINGS), "ann 4, bob 2", "--columns", "user,rating", program=LIST)
        self.reads(write("r.txt", '"a" "b" "c"\n"1" 5 6 7\n"2" 6 7 8\n'), "7 5, 8 6", "--columns", "c,a")
        self.reads(write("wide.csv", "9," * 999 + "2,3\n"), "3 2", "--columns", "1001,1000")
        self.reads(write("networkx.edgelist", "0 1 {'w': 3}\n1 2 {}\n"), "0 1, 1 2", "--columns", "1,2")
        self.refuses(path, "did you mean 'item'", "--columns", "user,itme")
        self.refuses(path, "no column 5", "--columns", "1,5")
        self.refuses(path, "picks 1 column", "--columns", "1")
        self.refuses(write("gap.csv", "1,2,3\n1,2\n"), "line 2: column 3 is empty", "--columns", "1,3")

    def test_a_suite_takes_the_flags(self) -> None:
        entry = {"name": "e", "program": PAIRS, "inputs": {"E": write("e.csv", RATINGS)}, "columns": "item,user"}
        suite = write("s.json", json.dumps({"benchmarks": [entry]}))
        results = document("results", "suite", suite, "-n", "1", "--phase", "compilation")["results"]
        self.assertEqual(results[0]["sizes"], {"x": 1, "y": 2})

    def test_dense(self) -> None:
        square = "0 1 2.5, 1 3, 3 0 3"
        rows = ["0,2.5,0,0", "0,0,0,1", "0,0,0,0", "3,0,0,0"]
        for header, first in (("", None), ("Springs\n\n", None), (",0,1,2,3\n", 0), ('"","V1","V2","V3","V4"\n', 1)):
            lines = [row if first is None else f"{first + i},{row}" for i, row in enumerate(rows)]
            self.reads(write("a.csv", header + "\n".join(lines)), square, says="as a dense table")
        self.reads(write("b.txt", "\n".join(rows).replace(",", "  ")), square)
        self.reads(write("c.csv", ",a,b,c\nc,0,0,1\nb,2,0,0\na,0,0,0\n"), "b a 2, c c")
        self.reads(write("d.csv", "0.5,0\n0,2\n"), "0 0 0.5, 1 1 2")
        self.reads(write("e.csv", "0,1,0\n0,0,1\n0,0,0\n"), "0 1, 1 2")
        self.reads(write("e.csv", "0,1\n0.5,0.0\n0.0,2.0\n"), "0 0 0.5, 1 1 2")
        self.reads(write("e.csv", "0,1\n0,2\n"), "0 1, 1 1 2", "--layout", "dense", says="--header yes")
        wide = write("f.csv", "0,0,0,0,7\n1,0,0,0,0\n")
        self.refuses(wide, "--layout E=dense")
        self.reads(wide, "0 4 7, 1 0", "-d", "x:2,y:5")
        self.reads(wide, "0 4 7, 1 0", "--layout", "E=dense")
        self.refuses(wide, "is 2 in f.csv and 3", "--layout", "dense", "-d", "x:3")
        self.refuses(write("g.csv", "a,b,c,d\n" + "1,2,3,4\n" * 4), "--columns")
        self.refuses(write("g.csv", ",a,b,c,d\n" + "".join(f"{i},1,2,3,4\n" for i in range(4))), "--columns E=2,3,4")
        self.refuses(write("g.csv", "1,2\n2,1\n"), "positions count from 0", "-d", "x:2,y:2")
        self.refuses(write("h.csv", "1,2,3,4\n" * 3 + "1,2,NA,4\n"), "--layout E=dense")
        self.refuses(write("h.csv", "1,2,3,4\n1,2,3\n"), "line 2: the row has 3 values", "--layout", "dense")
        for text in ("0.5\n0\n2\n", "0.5,0,2\n"):
            self.reads(write("i.csv", text), "0 0.5, 2 2", "-d", "x:3", program=LIST)
        np.savetxt("large.txt", np.eye(300) * 2)
        self.reads("large.txt", "600", program="t = E[x, y]")

    def test_three_by_three(self) -> None:
        path = write("e.csv", "0,1,1\n1,0,1\n1,1,0\n")
        self.reads(path, "0 1, 1 0", says="--layout E=facts or --layout E=dense")
        self.reads(path, "0 1, 1 0", "--layout", "E=facts")
        self.reads(path, "0 1, 0 2, 1 0, 1 2, 2 0, 2 1", "--layout", "E=dense")

    def test_damaged_gzip(self) -> None:
        path = Path(write("e.tsv.gz", "".join(f"{i}\t{i * i % 97}\n" for i in range(9000))))
        path.write_bytes(path.read_bytes()[:-500])
        self.refuses(str(path), "damaged or cut short")

    def test_what_run_writes_is_read_back(self) -> None:
        for program in (
            'E(x, y). E(y, "value"). S(x, y) <- E(x, y)',
            """S("=1+1", "-5"). S("'@a", "a, b"). S("#c", "% d"). S("a|b", "a;b"). S("'t", "true"). output S""",
            "index i : 3; index j : 2; S[i, j] = (i - 1) / j",
            "index i, j : 3; S[i, j] = (i = j) * 1.234",
            "index i, j : 2; S[i, j] = 0",
        ):
            first = tlbench("run", "-e", program, "--format", "csv").stdout
            again = tlbench("run", "-e", PAIRS, "--input", "E=" + write("e.csv", first), "--format", "csv").stdout
            self.assertEqual(facts_in(again), facts_in(first))
        tlbench("run", "-e", "E(x, y). S(x, y) <- E(x, y)\nn = 2.5", "--format", "csv", "--output-dir", ".")
        self.reads("S.csv", "x y")
        self.reads("n.csv", "2.5", program="input E; s = E")


class Matrices(Files):
    def test_matrix_market(self) -> None:
        for text, facts in (
            ("coordinate real symmetric\n% two springs\n3 3 2\n2 1 0.5\n3 2 4\n", "0 1 0.5, 1 0 0.5, 1 2 4, 2 1 4"),
            ('Coordinate Pattern General\r\n%"\r\n\r\n 2 3  2\r\n1\t3\r\n2 1', "0 2, 1 0"),
            ("coordinate integer skew-symmetric\n2 2 1\n2 1 3\n", "0 1 -3, 1 0 3"),
            ("coordinate real general\n2 2 2\n1 1 1.5\n1 1 2E0\n", "0 0 3.5"),
            ("array real general\n2 3\n1\n2\n0\n0\n5\n6\n", "0 0, 0 2 5, 1 0 2, 1 2 6"),
            ("array real symmetric\n2 2\n5\n2\n3\n", "0 0 5, 0 1 2, 1 0 2, 1 1 3"),
            ("array real skew-symmetric\n3 3\n2\n0\n3\n", "0 1 -2, 1 0 2, 1 2 -3, 2 1 3"),
        ):
            for name in ("e.mtx", "e.mtx.gz", "e.txt"):
                self.reads(write(name, MARKET + text), facts)
        self.reads(write("b.mtx", MARKET + "array real general\n2 1\n0\n4\n"), "1 4", program=LIST)
        self.assertEqual(document("explanation", "explain", "-e", PAIRS, "--input", "E=b.mtx")["sizes"], {"x": 2, "y": 1})

    def test_bad_matrix_market(self) -> None:
        for text, words in (
            ("coordinate complex general\n1 1 0\n", "complex"),
            ("coordinate real odd\n1 1 0\n", "no known kind"),
            ("coordinate real general\n2 2\n", "columns and entries"),
            ("coordinate real general\n2 2 1\n0 1 1\n", "line 3: '0' is not one of the 2 rows"),
            ("coordinate real general\n2 2 1\n1 1\n", "by the banner"),
            ("coordinate real general\n2 2 2\n1 1 1\n", "cut short"),
            ("coordinate pattern general\n2 2 1\n1 1\n1 2\n", "more entries"),
            ("coordinate pattern symmetric\n2 3 0\n", "square"),
        ):
            self.refuses(write("e.mtx", MARKET + text), words)
        self.refuses(write("e.mtx", "1 2\n"), "does not start with %%MatrixMarket")

    def test_scipy(self) -> None:
        """Each holds the arrays that save_npz writes for [[0, 2, 0], [3, 0, 4]]."""
        forms: list[dict[str, Any]] = [
            {"format": b"csr", "indptr": [0, 1, 3], "indices": [1, 2, 0], "data": [2.0, 4, 3]},
            {"format": "csc", "indptr": [0, 1, 2, 3], "indices": np.array([1, 0, 1], "i4"), "data": [3, 2, 4]},
            {"format": b"coo", "row": [1, 0, 1, 1], "col": [2, 1, 0, 2], "data": [1, 2, 3, 3]},
            {"format": b"coo", "coords": [[0, 1, 1], [1, 0, 2]], "data": [2, 3, 4]},
            {"format": b"bsr", "indptr": [0, 3], "indices": [0, 1, 2], "data": [[[0], [3]], [[2], [0]], [[0], [4]]]},
            {"format": b"dia", "offsets": [-1, 1], "data": [[3, 9, 9], [9, 2, 4]]},
        ]
        for arrays in forms:
            for save in (np.savez, np.savez_compressed):
                save("e.npz", shape=(2, 3), **arrays)
                self.reads("e.npz", "0 1 2, 1 0 3, 1 2 4")
        np.savez("e.npz", format=b"coo", shape=(2, 2), row=[0, 0], col=[1, 1], data=[True, True])
        self.reads("e.npz", "0 1")
        np.savez("e.npz", shape=(2, 2), **forms[0])
        self.refuses("e.npz", "do not make a sparse matrix")
        Path("e.npz").write_bytes(Path("e.npz").read_bytes()[:600])
        self.refuses("e.npz", "cut short")
        np.savez("e.npz", np.eye(2))
        self.refuses("e.npz", "numpy.save")


if __name__ == "__main__":
    unittest.main()
