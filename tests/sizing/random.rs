//! Seeded random numbers that are the same on every platform and in every version.

/// A linear congruential generator, with the constants of Knuth's MMIX.
pub(super) struct Random(pub(super) u64);

impl Random {
    /// Between 0 and 1, and never either of them.
    pub(super) fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.0 >> 32) as f64 + 0.5) / (1u64 << 32) as f64
    }

    /// With a mean of 1.
    pub(super) fn exponential(&mut self) -> f64 {
        -self.unit().ln()
    }

    /// With a mean of 1.
    pub(super) fn lognormal(&mut self, sigma: f64) -> f64 {
        let normal =
            (2.0 * self.exponential()).sqrt() * (std::f64::consts::TAU * self.unit()).cos();
        (sigma * normal - sigma * sigma / 2.0).exp()
    }

    /// Between `low` and `high`, with each order of magnitude as likely as another.
    pub(super) fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.unit())
    }
}
