package eval

import (
	"encoding/json"

	"github.com/shopspring/decimal"
)

// quotientPlaces is how many decimal places divf keeps.
const quotientPlaces = 16

// fold applies operation from left to right.
func fold(maxArgs int, operation func(a, b decimal.Decimal) decimal.Decimal) function {
	return fn(2, maxArgs, func(r *run, args []any) any {
		result := args[0]
		for _, next := range args[1:] {
			result = json.Number(operation(r.decimal(result), r.decimal(next)).String())
		}
		return result
	})
}

func unary(operation func(decimal.Decimal) decimal.Decimal) function {
	return fn(1, 1, func(r *run, a []any) any { return json.Number(operation(r.decimal(a[0])).String()) })
}

func divisor(n decimal.Decimal) decimal.Decimal {
	if n.IsZero() {
		panic(faultf("division by zero"))
	}
	return n
}

var numberFunctions = map[string]function{
	"add":  fold(many, decimal.Decimal.Add),
	"sub":  fold(2, decimal.Decimal.Sub),
	"mul":  fold(many, decimal.Decimal.Mul),
	"mod":  fold(2, func(a, b decimal.Decimal) decimal.Decimal { return a.Mod(divisor(b)) }),
	"divf": fold(2, func(a, b decimal.Decimal) decimal.Decimal { return a.DivRound(divisor(b), quotientPlaces) }),
	"div": fold(2, func(a, b decimal.Decimal) decimal.Decimal {
		quotient, _ := a.QuoRem(divisor(b), 0)
		return quotient
	}),
	"min":   fold(many, func(a, b decimal.Decimal) decimal.Decimal { return decimal.Min(a, b) }),
	"max":   fold(many, func(a, b decimal.Decimal) decimal.Decimal { return decimal.Max(a, b) }),
	"add1":  unary(func(n decimal.Decimal) decimal.Decimal { return n.Add(decimal.NewFromInt(1)) }),
	"int":   unary(func(n decimal.Decimal) decimal.Decimal { return n.Truncate(0) }),
	"floor": unary(decimal.Decimal.Floor),
	"ceil":  unary(decimal.Decimal.Ceil),
	"round": fn(2, 2, func(r *run, a []any) any {
		places := integer(a[1])
		if places < 0 || places > maxDigits {
			panic(faultf("round keeps 0 to %d places", maxDigits))
		}
		r.spend(places)
		return json.Number(r.decimal(a[0]).Round(int32(places)).String())
	}),
}
