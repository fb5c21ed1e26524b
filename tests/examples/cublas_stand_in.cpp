// The cuBLAS program itself, built on the headers in fake_cuda/, so that its files, its layout of
// the matrices and its settings are tested without a GPU.

#include "gemm/cublas.cu"
