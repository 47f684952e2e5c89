package eval

import "math"

// z95 is the number of standard deviations that hold 95% of a normal distribution.
const z95 = 1.959964

// A Tally counts the verdicts on one case's trials with one model.
type Tally struct {
	Passed int `json:"passed"`
	Count  int `json:"count"`
}

func (t Tally) rate() float64 { return float64(t.Passed) / float64(max(t.Count, 1)) }

// interval returns the 95% Wilson interval of the pass rate. Repeats of a case are not independent, so they count as
// only as many trials as their spread between cases bears out: from one for each case to all of them.
func interval(cases []Tally) [2]float64 {
	var all Tally
	judged := 0.0
	for _, t := range cases {
		all = Tally{all.Passed + t.Passed, all.Count + t.Count}
		judged += float64(min(t.Count, 1))
	}
	if all.Count == 0 {
		return [2]float64{0, 1}
	}
	p, trials, squares := all.rate(), float64(all.Count), 0.0
	for _, t := range cases {
		squares += math.Pow(float64(t.Passed)-p*float64(t.Count), 2)
	}
	n := judged
	if p > 0 && p < 1 {
		n = min(max(p*(1-p)*trials*trials/squares, judged), trials)
	}
	const zz = z95 * z95
	centre, half := (p+zz/(2*n))/(1+zz/n), z95*math.Sqrt(p*(1-p)/n+zz/(4*n*n))/(1+zz/n)
	return [2]float64{max(0, centre-half), min(1, centre+half)}
}

// A Contrast says how some trials did against others on the same cases.
type Contrast struct {
	// Better and Worse count cases.
	Better int `json:"better"`
	Worse  int `json:"worse"`
	// P is the chance of so large a difference if there were none. WithinNoise says that it is 0.05 or more.
	P           float64 `json:"p"`
	WithinNoise bool    `json:"within_noise"`
}

// contrast applies the Cochran-Mantel-Haenszel test, with a continuity correction, to each case's tallies before and
// after. With one trial on each side, that is McNemar's test.
func contrast(cases [][2]Tally) Contrast {
	c := Contrast{P: 1}
	var excess, variance float64
	for _, pair := range cases {
		before, after := pair[0], pair[1]
		if before.Count == 0 || after.Count == 0 {
			continue
		}
		if after.rate() > before.rate() {
			c.Better++
		} else if after.rate() < before.rate() {
			c.Worse++
		}
		n, passed := float64(before.Count+after.Count), float64(before.Passed+after.Passed)
		excess += float64(after.Passed) - float64(after.Count)*passed/n
		variance += float64(before.Count*after.Count) * passed * (n - passed) / (n * n * (n - 1))
	}
	if variance > 0 {
		c.P = math.Erfc(max(0, math.Abs(excess)-0.5) / math.Sqrt(2*variance))
	}
	c.WithinNoise = c.P >= 0.05
	return c
}
