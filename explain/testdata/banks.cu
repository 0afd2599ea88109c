// Each 33 arguments make a launch in which a warp reads shared memory once: the bytes
// for each thread, and then each thread's address.
#include <cstdlib>

struct Addresses {
  int of[32];
};

template <class T>
__global__ void read(Addresses addresses, T* out) {
  extern __shared__ uint4 memory[];
  out[threadIdx.x] = *reinterpret_cast<T*>(reinterpret_cast<char*>(memory) + addresses.of[threadIdx.x]);
}

template <class T>
void launchIfOf(int bytes, Addresses addresses, void* out) {
  if (bytes == sizeof(T)) read<<<1, 32, 48 << 10>>>(addresses, static_cast<T*>(out));
}

int main(int count, char** arguments) {
  void* out;
  cudaMalloc(&out, 32 * sizeof(uint4));
  for (int first = 1; first < count; first += 33) {
    Addresses addresses;
    for (int i = 0; i < 32; i++) addresses.of[i] = atoi(arguments[first + 1 + i]);
    int bytes = atoi(arguments[first]);
    launchIfOf<char>(bytes, addresses, out);
    launchIfOf<short>(bytes, addresses, out);
    launchIfOf<int>(bytes, addresses, out);
    launchIfOf<uint2>(bytes, addresses, out);
    launchIfOf<uint4>(bytes, addresses, out);
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
