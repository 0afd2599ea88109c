// Package tensorimage converts between tensors and the images of package image.
//
// A tensor has the shape (height, width, channels), and a [Format] names the channels.
// Element (0,0) is the pixel at Bounds().Min, and an image made here starts at (0,0).
// Permute(2, 0, 1) gives a view with the channels first.
//
// # Aliasing
//
// [WrapImage] and [AsImage] share memory, or fail. They never copy. A write on either
// side shows on the other. The memory stays valid for the image after the tensor's
// Release, and is never used for another tensor. [FromImage] and [ToImage] always copy,
// from and to any device. 16-bit images keep the high byte first, so only a copy gives
// their samples as uint16.
//
// # Errors
//
// Nothing here panics. A function that returns a tensor reports through its Err. Errors
// match the sentinels of packages tensor and device.
package tensorimage
