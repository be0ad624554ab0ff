//! Turns samples into rows, and rows into tables, a chart and the pages that show them.

mod chart;
pub mod numbers;
pub mod pages;
pub mod row;
pub mod tables;
