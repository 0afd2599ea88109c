package main

// paysInAVX512 chooses the loops that AVX-512 has.
func paysInAVX512(string) bool { return false }
