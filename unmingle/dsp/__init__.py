"""Signal processing that no one method owns: STFT, whitening, GCC-PHAT, resampling, kernels."""
