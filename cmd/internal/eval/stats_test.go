package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func tallies(passed, failed, repeats int) []Tally {
	return slices.Concat(slices.Repeat([]Tally{{repeats, repeats}}, passed), slices.Repeat([]Tally{{0, repeats}}, failed))
}

// The figures are those of statsmodels: proportion_confint(method="wilson"), and StratifiedTable.test_null_odds(correction=True).
func TestIntervalIsWilsonsAndIgnoresRepeatsThatAddNothing(t *testing.T) {
	for _, c := range []struct {
		cases     []Tally
		low, high float64
	}{
		{tallies(8, 2, 1), 0.4902, 0.9433},
		{tallies(8, 2, 5), 0.4902, 0.9433},
		{tallies(10, 0, 3), 0.7225, 1},
		{slices.Repeat([]Tally{{4, 5}}, 10), 0.6696, 0.8876},
		{nil, 0, 1},
	} {
		if got := interval(c.cases); math.Abs(got[0]-c.low) > 1e-4 || math.Abs(got[1]-c.high) > 1e-4 {
			t.Errorf("the interval of %v is %.4f, want %g to %g", c.cases, got, c.low, c.high)
		}
	}
}

func TestContrast(t *testing.T) {
	better, worse, same := [2]Tally{{0, 1}, {1, 1}}, [2]Tally{{1, 1}, {0, 1}}, [2]Tally{{1, 1}, {1, 1}}
	repeated := func(pair [2]Tally, n int) [][2]Tally { return slices.Repeat([][2]Tally{pair}, n) }
	for _, c := range []struct {
		cases [][2]Tally
		want  Contrast
	}{
		{slices.Concat(repeated(better, 5), repeated(same, 90)), Contrast{5, 0, 0.0736, true}},
		{slices.Concat(repeated(better, 2), repeated(worse, 12)), Contrast{2, 12, 0.0162, false}},
		{[][2]Tally{{{1, 5}, {4, 5}}, {{2, 5}, {5, 5}}, {{3, 5}, {2, 4}}, {{0, 0}, {1, 1}}}, Contrast{2, 1, 0.098, true}},
		{repeated(same, 3), Contrast{0, 0, 1, true}},
	} {
		got := contrast(c.cases)
		if got.P = math.Round(got.P*1e4) / 1e4; got != c.want {
			t.Errorf("got %+v with p = %g, want p = %g", got, got.P, c.want.P)
		}
	}
}

func TestEqualModelsAreRarelyToldApart(t *testing.T) {
	random, alarms := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 1000
	for range rounds {
		cases := make([][2]Tally, 30)
		for i := range cases {
			chance := random.Float64()
			for draw := range 6 {
				if cases[i][draw%2].Count++; random.Float64() < chance {
					cases[i][draw%2].Passed++
				}
			}
		}
		if !contrast(cases).WithinNoise {
			alarms++
		}
	}
	if alarms > rounds/20 || alarms == 0 {
		t.Errorf("%d of %d comparisons of equal models were beyond the noise", alarms, rounds)
	}
}
