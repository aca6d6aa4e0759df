package client

import (
	"bytes"
	"testing"
)

func TestFilesCompareAndHashByTheirBytesHoweverTheyAreCut(t *testing.T) {
	cuts := []string{"", "|", "abc", "a|bc", "|ab||c|", "a|b", "ab|d", "abc|d"}
	for _, a := range cuts {
		for _, b := range cuts {
			set := fileSet{}
			set.add("a", bytes.Split([]byte(a), []byte("|"))...)
			set.add("b", bytes.Split([]byte(b), []byte("|"))...)
			files := set.files()
			want := bytes.Equal(files["a"], files["b"])
			if set["a"].equal(set["b"]) != want || (set.hash("a") == hashOf(files["b"])) != want {
				t.Errorf("%q and %q: want equal = %t", a, b, want)
			}
		}
	}
}
