//! One plot, drawn as SVG.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::page::escape;
use crate::{Axis, trace};

/// plotters rounds to whole units, so a pixel is this many of them.
const FINE: i32 = 4;
/// The size of a figure and of its legend's row, in pixels. It fits a phone at full size.
const WIDTH: i32 = 340;
const HEIGHT: i32 = 240;
const LEGEND: i32 = 24;
/// A generous width for one character, in pixels.
const LETTER: i32 = 7;
const INK: RGBColor = RGBColor(0x33, 0x38, 0x40);
const BAND: RGBColor = RGBColor(0xD3, 0xE6, 0xF5);
/// The most corners on each side of a band.
const BAND_POINTS: usize = 60;
const GRID: RGBColor = RGBColor(0xE6, 0xE8, 0xEB);

/// The part that a line plays. Pens differ in dashes or width as well as in colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pen {
    /// What the figure is about: blue.
    Model,
    /// What really happened: wide and grey.
    Truth,
    /// What it is compared with: orange dashes.
    Baseline,
    /// A limit, or the least that could be expected: dark dots.
    Guide,
}

impl Pen {
    fn style(self) -> ShapeStyle {
        match self {
            Self::Model => RGBColor(0x00, 0x66, 0xB3).stroke_width(7),
            Self::Truth => RGBColor(0xB4, 0xB9, 0xC0).stroke_width(16),
            Self::Baseline => RGBColor(0xD5, 0x5E, 0x00).stroke_width(7),
            Self::Guide => RGBColor(0x55, 0x5B, 0x66).stroke_width(7),
        }
    }
}

/// plotters draws each dash as an element of its own, so the pens' dashes are set by their colour.
const STYLE: &str = "<style>polyline{stroke-linejoin:round;stroke-linecap:round}\
    polyline[stroke='#D55E00']{stroke-dasharray:22 18}\
    polyline[stroke='#555B66']{stroke-dasharray:1 15}</style>";

#[derive(Clone, Debug)]
struct Line {
    label: String,
    pen: Pen,
    /// Places along the axes.
    points: Vec<[f64; 2]>,
}

/// Lines over two axes, with a caption and a legend.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(crate) caption: String,
    axes: [Axis; 2],
    lines: Vec<Line>,
    /// The outline of each band, as places along the axes.
    bands: Vec<Vec<[f64; 2]>>,
}

impl Figure {
    /// A figure with no lines yet.
    pub fn new(caption: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { caption: caption.into(), axes: [x, y], lines: Vec::new(), bands: Vec::new() }
    }

    /// Adds a line over the earlier ones. It breaks at a point that is not finite, and a point on
    /// its own is a dot. The legend lists each label once, and leaves out an empty one.
    pub fn line(
        mut self,
        label: &str,
        pen: Pen,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        let placed = |point: [f64; 2]| [0, 1].map(|k| self.axes[k].place(point[k]));
        let points = points.into_iter().map(placed).collect();
        self.lines.push(Line { label: label.into(), pen, points });
        self
    }

    /// Shades the area between two curves, given as `[x, low, high]`, under the lines. It has no say in
    /// the axes' ranges.
    pub fn band(mut self, points: &[[f64; 3]]) -> Self {
        let thinned =
            points.iter().step_by(points.len().div_ceil(BAND_POINTS).max(1)).chain(points.last());
        let known: Vec<_> = thinned.take_while(|point| !point.iter().any(|x| x.is_nan())).collect();
        let corner = |point: &[f64; 3], side: usize| {
            [self.axes[0].place(point[0]), self.axes[1].place(point[side])]
        };
        let outline = known
            .iter()
            .map(|point| corner(point, 1))
            .chain(known.iter().rev().map(|point| corner(point, 2)));
        self.bands.push(outline.collect());
        self
    }

    /// The figure without its caption, as an SVG element that is also a whole file.
    pub(crate) fn svg(&self) -> String {
        let height = self.axes[1].row_count().map_or(HEIGHT, |rows| 80 + 26 * rows as i32);
        let (size, mut drawn) = (((WIDTH * FINE) as u32, (height * FINE) as u32), String::new());
        self.draw(SVGBackend::with_string(&mut drawn, size).into_drawing_area())
            .expect("drawing into a string cannot fail");
        let elements = drawn.split_once('>').map_or("", |(_, rest)| rest);
        // Attributes that every element repeats are half of the bytes.
        let elements =
            elements.replace(" opacity=\"1\"", "").replace(" font-family=\"sans-serif\"", "");
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {} {}\" font-family=\"sans-serif\" role=\"img\" aria-label=\"{}\">{STYLE}{}",
            size.0,
            size.1,
            escape(&self.caption),
            elements.replace('\n', ""),
        )
    }

    fn draw(&self, area: DrawingArea<SVGBackend, Shift>) -> Result<(), Box<dyn Error>> {
        let points = self.lines.iter().flat_map(|line| &line.points);
        let points = points.filter(|point| point.iter().all(|x| x.is_finite()));
        let places = |k: usize| points.clone().map(|point| point[k]).collect::<Vec<_>>();
        let y = self.axes[1].ruler(&places(1), 0.05, 7);
        let title_width = if self.axes[1].title.is_empty() { 10 } else { 30 };
        let left = title_width + LETTER * y.label_length() as i32;
        let x = self.axes[0].ruler(&places(0), 0.03, ((WIDTH - left) / 40) as usize);
        let font = ("sans-serif", 15 * FINE).into_font().color(&INK);

        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin_top(LEGEND * FINE)
            .margin_right(16 * FINE)
            .margin_bottom(2 * FINE)
            .margin_left(2 * FINE)
            .x_label_area_size(38 * FINE)
            .y_label_area_size(left * FINE)
            .build_cartesian_2d(x.clone(), y.clone())?;
        chart
            .configure_mesh()
            .set_all_tick_mark_size(3 * FINE)
            .bold_line_style(GRID.stroke_width(3))
            .axis_style(INK.stroke_width(3))
            .label_style(font.clone())
            .axis_desc_style(font.clone())
            .x_desc(&self.axes[0].title)
            .y_desc(&self.axes[1].title)
            .draw()?;
        for outline in self.bands.iter().filter(|outline| !outline.is_empty()) {
            let inside = |p: &[f64; 2]| {
                (x.place(x.share(p[0]).clamp(0.0, 1.0)), y.place(y.share(p[1]).clamp(0.0, 1.0)))
            };
            chart.plotting_area().draw(&Polygon::new(
                outline.iter().map(inside).collect::<Vec<_>>(),
                BAND.filled(),
            ))?;
        }
        for Line { pen, points, .. } in &self.lines {
            let shares: Vec<_> = points.iter().map(|p| [x.share(p[0]), y.share(p[1])]).collect();
            for piece in trace::pieces(&shares) {
                let piece: Vec<_> = piece.iter().map(|p| (x.place(p[0]), y.place(p[1]))).collect();
                match piece[..] {
                    [dot] => {
                        chart.plotting_area().draw(&Circle::new(dot, 15, pen.style().filled()))?
                    }
                    _ => chart.plotting_area().draw(&PathElement::new(piece, pen.style()))?,
                }
            }
        }

        let mut entries: Vec<&Line> = Vec::new();
        for line in self.lines.iter().filter(|line| !line.label.is_empty()) {
            if entries.iter().all(|entry| entry.label != line.label) {
                entries.push(line);
            }
        }
        let width = |line: &&Line| 32 + LETTER * line.label.chars().count() as i32;
        let mut at = left.min(WIDTH - entries.iter().map(width).sum::<i32>()).max(4);
        let (font, middle) = (font.pos(Pos::new(HPos::Left, VPos::Center)), LEGEND * FINE / 2);
        for line in entries {
            let sample = [(at * FINE, middle), ((at + 17) * FINE, middle)];
            area.draw(&PathElement::new(sample, line.pen.style()))?;
            area.draw_text(&line.label, &font, ((at + 23) * FINE, middle))?;
            at += width(&line);
        }
        Ok(area.present()?)
    }
}
