//! Which panes of a window are tiled and which float, and where.

use super::cells::{Area, Cell};
use super::layout::PaneLayout;

#[derive(Default)]
pub(super) struct Arrangement<'a> {
    /// In the order in which `select-layout` fills the cells of `splits`.
    pub tiled: Vec<&'a PaneLayout>,
    /// The argument for `select-layout`. `None` if there is nothing to arrange.
    pub splits: Option<String>,
    /// tmux 3.7 leaves a floating pane out of the layout string after a `select-layout`, so its area may be unknown.
    pub floating: Vec<(&'a PaneLayout, Option<Area>)>,
}

impl<'a> Arrangement<'a> {
    /// `window` has the panes of one window, and is not empty. At least one of them is given as tiled.
    pub(super) fn of(window: &'a [PaneLayout]) -> Self {
        // A form that paneward does not know is handed back to tmux as it was.
        Self::from_cells(window).unwrap_or_else(|| Self {
            tiled: window.iter().collect(),
            splits: Some(window[0].arrangement.clone()),
            floating: Vec::new(),
        })
    }

    /// `None` unless the window's layout string can be read, and names only its panes.
    fn from_cells(window: &'a [PaneLayout]) -> Option<Self> {
        let mut areas = Vec::new();
        let tiles = Cell::parse(&window[0].arrangement)?.without_floating(&mut areas);

        let mut arrangement = Self { splits: tiles.as_ref().map(Cell::to_layout), ..Self::default() };
        for id in tiles.iter().flat_map(Cell::panes) {
            arrangement.tiled.push(window.iter().find(|pane| pane.pane == id)?);
        }
        for pane in window {
            if !arrangement.tiled.contains(&pane) {
                let area = areas.iter().find(|(id, _)| *id == pane.pane).map(|(_, area)| *area);
                arrangement.floating.push((pane, area));
            }
        }
        // tmux makes no window without a tiled pane.
        if arrangement.tiled.is_empty() {
            arrangement.tiled.push(arrangement.floating.remove(0).0);
        }
        Some(arrangement)
    }
}
