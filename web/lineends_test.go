package web

import (
	"math/rand/v2"
	"testing"
)

func TestUntouchedLinesKeepTheirEnds(t *testing.T) {
	for _, test := range []struct{ original, edited, want string }{
		{"", "a\r\nb", "a\nb"},
		{"a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"},
		{"a\nb\r\nc\n", "a\nB\nc\n", "a\nB\r\nc\n"},
		{"a\nb\r\nc\rd", "b\nc\nd\n", "b\r\nc\rd\n"},
	} {
		if got := restoreLineEnds(test.original, test.edited, usualLineEnd(test.original)); got != test.want {
			t.Errorf("%q edited to %q gives %q, want %q", test.original, test.edited, got, test.want)
		}
	}
}

func TestLineEndsNeverChangeTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		letters := make([]byte, random.IntN(20))
		for i := range letters {
			letters[i] = "ab\r\n"[random.IntN(4)]
		}
		return string(letters)
	}
	for range 5000 {
		original, edited := text(), withLF(text())
		if got := restoreLineEnds(original, withLF(original), usualLineEnd(original)); got != original {
			t.Fatalf("saving %q unedited gives %q", original, got)
		}
		if got := restoreLineEnds(original, edited, usualLineEnd(original)); withLF(got) != edited {
			t.Fatalf("%q edited to %q gives %q", original, edited, got)
		}
	}
}
