//! Compiles a kernel once for each instruction set, and picks one at run time. Only code that is
//! inlined into the kernel gets those instructions, hence `#[inline(always)]` throughout the
//! kernels.

use fearless_simd::{Level, Simd};

/// The best instruction set of this processor. Unlike `Level::new` alone, this obeys flags such as
/// `--cfg disable_dispatch_avx512`.
#[inline]
pub(crate) fn best() -> Level {
    fearless_simd::dispatch!(Level::new(), simd => simd.level())
}

/// Like `fearless_simd::dispatch!`, but with no copy for SSE4.2. Each copy adds to the build time,
/// and the few processors without AVX2 can run the SSE2 copy. A debug build has only the SSE2 copy,
/// except in the unit tests.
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

pub(crate) use dispatch;

/// The instruction sets that this machine can run. The missing ones are reported straight to
/// standard error, where the test harness cannot hide them, so that a pass does not seem to cover
/// them.
#[cfg(test)]
pub(crate) fn every_cpu() -> Vec<Level> {
    #[cfg(target_arch = "x86_64")]
    let best =
        [Level::new().as_avx2().map(Level::Avx2), Level::new().as_avx512().map(Level::Avx512)];
    #[cfg(not(target_arch = "x86_64"))]
    let best = [None, None];
    let neon = cfg!(target_arch = "aarch64").then(Level::baseline);
    let optional = [("AVX2", best[0]), ("AVX-512", best[1]), ("NEON", neon)];

    static REPORT: std::sync::Once = std::sync::Once::new();
    REPORT.call_once(|| {
        for (name, _) in optional.iter().filter(|(_, cpu)| cpu.is_none()) {
            let line = format!("note: {name} is NOT tested: this machine lacks it\n");
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
        }
    });
    let present = optional.into_iter().filter_map(|(_, cpu)| cpu);
    let older = [neon.is_none().then(Level::baseline), Some(Level::fallback())];
    present.chain(older.into_iter().flatten()).collect()
}
