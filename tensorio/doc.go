// Package tensorio reads and writes tensors in NumPy's .npy format.
//
// Loading never converts: the type parameter must be the file's element type,
// which [StatNPY] tells. A loaded tensor owns its storage. If loading fails, the
// tensor that comes back carries the same error, so a chain of ops on it needs only
// its one check at the end.
//
// Saving goes by coordinates, so any view on any device loads back with the same
// shape and elements.
//
// Errors name the call, the path and the caller's line. They match this package's
// sentinels under errors.Is, or else those of the tensor, the device or the file
// system.
package tensorio
