// The Lennard-Jones energy of each atom, from its distances to n neighbours. Each term cancels at a
// distance of 1, so no relative tolerance fits the sum.
__kernel void energy(__global const float* distances, __global float* energies, int n) {
  const size_t atom = get_global_id(0);
  float total = 0.0f;
  for (int i = 0; i < n; ++i) {
    const float r = distances[atom * n + i];
    const float attraction = 1.0f / (r * r * r * r * r * r);
    total += 4.0f * (attraction * attraction - attraction);
  }
  energies[atom] = total;
}
