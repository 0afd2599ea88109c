package limits

type Level uint8

const (
	Third          = 1.0 / 3
	Huge           = 1 << 100
	Tiny           = 1e-300
	Tenth  float32 = 0.1
	Low    Level   = 2
	On             = true
	Letter         = 'a'
)
