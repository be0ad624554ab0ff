//! The benchmark, on ebbpool's default build.

fn main() -> anyhow::Result<()> {
    ebbpool_bench::run()
}
