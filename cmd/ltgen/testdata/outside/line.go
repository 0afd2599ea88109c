package main

type line struct{ slope, intercept float32 }

func (l line) at(x float32) float32 { return l.slope*x + l.intercept }
