//! Compiles a kernel once for each instruction set, and picks one at run time. That reaches only
//! as far as inlining does, hence `#[inline(always)]` throughout the kernels.

use fearless_simd::{Level, Simd};

/// Unlike `Level::new` alone, this heeds `--cfg disable_dispatch_avx512` and its like.
pub(super) fn best() -> Level {
    fearless_simd::dispatch!(Level::new(), simd => simd.level())
}

/// As `fearless_simd::dispatch!`, but without a copy for SSE4.2: each copy adds to the build
/// time, and the few processors that stop short of AVX2 can run the SSE2 one. A debug
/// build has only that, unless it is for the search's own tests.
macro_rules! dispatch {
    ($cpu:expr, $simd:ident => $kernel:expr) => {{
        macro_rules! run {
            ($token:expr) => {{
                let $simd = $token;
                fearless_simd::Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $kernel,
                )
            }};
        }
        match $cpu {
            #[cfg(all(any(test, not(debug_assertions)), target_arch = "x86_64"))]
            fearless_simd::Level::Avx512(token) => run!(token),
            #[cfg(all(any(test, not(debug_assertions)), target_arch = "x86_64"))]
            fearless_simd::Level::Avx2(token) => run!(token),
            #[cfg(all(test, target_arch = "x86_64"))]
            fearless_simd::Level::Fallback(token) => run!(token),
            #[cfg(target_arch = "x86_64")]
            older => run!(older.as_sse2().expect("every x86-64 processor has SSE2")),
            #[cfg(not(target_arch = "x86_64"))]
            other => fearless_simd::dispatch!(other, token => run!(token)),
        }
    }};
}

pub(super) use dispatch;
