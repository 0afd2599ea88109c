// Package units has a constant for GPU code in another package.
package units

// Gain is what a sample is multiplied by.
const Gain = 3
