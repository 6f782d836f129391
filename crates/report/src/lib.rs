//! Self-contained HTML pages with SVG plots.
//!
//! A page needs no script, font or other file, and the same calls always give the same bytes.
//! Every string is taken as text, never as markup.
//!
//! ```
//! use cotangent_report::{Axis, Figure, Page, Pen};
//!
//! let figure = Figure::new("Decay", Axis::linear("time", "s"), Axis::log("angle", "rad"))
//!     .line("model", Pen::Model, [[0.0, 1.0], [1.0, 0.1], [2.0, 0.01]]);
//! let mut page = Page::new("A <damped> pendulum");
//! page.section("Motion").figures([figure]);
//! assert!(page.html().contains("A &lt;damped&gt; pendulum"));
//! ```

mod axis;
mod figure;
mod page;
mod trace;

pub use axis::Axis;
pub use figure::{Figure, Pen};
pub use page::{Page, Table};
