package eval

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

const maxPatternSize = 1000 // of a regular expression, and of the text that it is applied to

func onText(operation func(string) string) function {
	return fn(1, 1, func(_ *run, a []any) any { return operation(text(a[0])) })
}

// onSubject makes a function that takes its subject last, so that it can be piped in.
func onSubject[T any](operation func(subject, argument string) T) function {
	return fn(2, 2, func(_ *run, a []any) any { return operation(text(a[1]), text(a[0])) })
}

var textFunctions = map[string]function{
	"upper":      onText(strings.ToUpper),
	"lower":      onText(strings.ToLower),
	"trim":       onText(strings.TrimSpace),
	"toString":   onText(func(s string) string { return s }),
	"urlquery":   onText(url.QueryEscape),
	"sha256sum":  onText(func(s string) string { return model.Hash([]byte(s)) }),
	"b64enc":     onText(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"b64dec":     onText(decodeBase64),
	"trimPrefix": onSubject(strings.TrimPrefix),
	"trimSuffix": onSubject(strings.TrimSuffix),
	"contains":   onSubject(strings.Contains),
	"hasPrefix":  onSubject(strings.HasPrefix),
	"hasSuffix":  onSubject(strings.HasSuffix),
	"replace":    fn(3, 3, func(r *run, a []any) any { return r.replace(text(a[2]), text(a[0]), text(a[1])) }),
	"repeat":     fn(2, 2, func(r *run, a []any) any { return r.repeat(text(a[1]), integer(a[0])) }),
	"indent":     fn(2, 2, indent).readable(),
	"nindent":    fn(2, 2, func(r *run, a []any) any { return "\n" + text(indent(r, a)) }).readable(),
	"trunc":      fn(2, 2, truncate),
	"print":      fn(0, many, printAll).readable(),
	"println":    fn(0, many, func(r *run, a []any) any { return r.join(a, " ") + "\n" }).readable(),
	"printf":     fn(1, many, printf).readable(),
	"join":       fn(2, 2, func(r *run, a []any) any { return r.join(asList(a[1]), text(a[0])) }),
	"splitList": fn(2, 2, func(r *run, a []any) any {
		r.spend(2 * strings.Count(text(a[1]), text(a[0])))
		return anyList(strings.Split(text(a[1]), text(a[0])))
	}),
	"regexMatch": fn(2, 2, func(r *run, a []any) any { return r.pattern(a[0], a[1]).MatchString(text(a[1])) }),
	"regexFind":  fn(2, 2, func(r *run, a []any) any { return r.pattern(a[0], a[1]).FindString(text(a[1])) }),
	"regexReplaceAll": fn(3, 3, func(r *run, a []any) any {
		subject, replacement := text(a[1]), text(a[2])
		r.reserve((len(subject) + 1) * len(replacement))
		r.spend(len(subject) * len(subject) / bytesPerStep) // each match may scan the rest
		return r.pattern(a[0], a[1]).ReplaceAllString(subject, replacement)
	}),
}

func decodeBase64(encoded string) string {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		panic(faultf("the text is not base64"))
	}
	return string(decoded)
}

func (r *run) replace(subject, old, replacement string) string {
	count := strings.Count(subject, old)
	r.spend(count / 2)
	r.reserve(len(subject) + count*(len(replacement)-len(old)))
	return strings.ReplaceAll(subject, old, replacement)
}

func (r *run) repeat(piece string, count int) string {
	if count < 0 {
		panic(faultf("the count %d is negative", count))
	}
	if count > model.MaxFileSize && piece != "" {
		panic(tooLarge("a value would have at least", count))
	}
	r.reserve(len(piece) * count)
	return strings.Repeat(piece, count)
}

func indent(r *run, a []any) any {
	if hidden, ok := a[0].(placeholder); ok {
		return hidden
	}
	margin := r.repeat(" ", integer(a[0]))
	return margin + r.replace(text(a[1]), "\n", "\n"+margin)
}

// truncate keeps the first characters, or with a negative count the last.
func truncate(r *run, a []any) any {
	count, characters := integer(a[0]), []rune(text(a[1]))
	r.spend(len(characters) / 4)
	if count < 0 {
		return string(characters[max(0, len(characters)+count):])
	}
	return string(characters[:min(count, len(characters))])
}

func (r *run) join(list []any, separator string) string {
	parts, size := make([]string, len(list)), 0
	for i, element := range list {
		parts[i] = text(element)
		size += len(parts[i])
	}
	r.reserve(size + max(0, len(list)-1)*len(separator))
	return strings.Join(parts, separator)
}

// printAll puts a space between two values when neither is a text, as fmt.Sprint does.
func printAll(r *run, args []any) any {
	var parts []any
	afterText := true
	for _, arg := range args {
		_, isNumber := arg.(json.Number)
		_, isBool := arg.(bool)
		isText := !isNumber && !isBool
		if !isText && !afterText {
			parts = append(parts, " ")
		}
		parts, afterText = append(parts, arg), isText
	}
	return r.join(parts, "")
}

var verbSyntax = regexp.MustCompile(`(?s)%([-+# 0]*)(\d*)(?:\.(\d+))?(.?)`)

// printf refuses what fmt would mark with %! in the output.
func printf(r *run, a []any) any {
	args, size := a[1:], 0
	r.spend(len(text(a[0])) / 2)
	result := verbSyntax.ReplaceAllStringFunc(text(a[0]), func(directive string) string {
		r.spend(16)
		if directive == "%%" {
			return "%"
		}
		if len(args) == 0 {
			panic(faultf("printf has no value for %.20s", directive))
		}
		formatted := r.format(verbSyntax.FindStringSubmatch(directive), args[0])
		if args, size = args[1:], size+len(formatted); size > model.MaxFileSize {
			panic(tooLarge("a value would have at least", size))
		}
		return formatted
	})
	if len(args) > 0 {
		panic(faultf("printf has more values than its format uses"))
	}
	return result
}

// format applies one match of verbSyntax.
func (r *run) format(match []string, value any) string {
	directive, verb := match[0], match[4]
	for _, digits := range match[2:4] {
		if digits != "" {
			r.reserve(integer(digits))
		}
	}
	if hidden, ok := value.(placeholder); ok && verb != "q" {
		return string(hidden)
	}
	switch verb {
	case "s", "v", "q", "t":
		return fmt.Sprintf(strings.Replace(directive, "t", "s", 1), text(value))
	case "d", "x", "X", "o", "b":
		if n := r.decimal(value); n.IsInteger() {
			return fmt.Sprintf(directive, n.BigInt())
		}
		panic(faultf("%s is not a whole number, as %.20s needs", describe(value), directive))
	case "f", "e", "g":
		if digits, _ := strconv.Atoi(match[3]); digits > maxDigits {
			panic(faultf("printf keeps at most %d places", maxDigits))
		}
		r.spend(maxDigits)
		return fmt.Sprintf(directive, new(big.Float).SetPrec(4*maxDigits).SetRat(r.decimal(value).Rat()))
	}
	panic(faultf("printf does not know %.20s", directive).hint("It knows %%s, %%v, %%q, %%t, %%d, %%x, %%X, %%o, %%b, %%f, %%e, %%g and %%%%."))
}

// pattern is a compiled regular expression.
type pattern struct {
	*regexp.Regexp
	instructions int
}

// pattern compiles a regular expression once in a run, and pays for one pass over subject.
func (r *run) pattern(expression, subject any) pattern {
	source := text(expression)
	if max(len(source), len(text(subject))) > maxPatternSize {
		panic(faultf("a regular expression and its text may have %d bytes each", maxPatternSize))
	}
	compiled, known := r.patterns[source]
	if !known {
		if r.patterns == nil {
			r.patterns = map[string]pattern{}
		}
		compiled = r.compilePattern(source)
		r.patterns[source] = compiled
	}
	r.spend(compiled.instructions * (1 + len(text(subject))/4))
	return compiled
}

func (r *run) compilePattern(source string) pattern {
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		panic(faultf("%.200s", err))
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it fails on nothing that parses
	for _, instruction := range program.Inst {
		r.spend(16 + len(instruction.Rune)) // a class such as \pL has hundreds of ranges
	}
	return pattern{regexp.MustCompile(source), len(program.Inst)}
}
