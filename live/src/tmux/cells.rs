//! tmux's layout string, `#{window_layout}`, which describes a window as a tree of cells.
//!
//! | tmux | Form | A floating pane |
//! |---|---|---|
//! | Up to 3.6 | `CHECKSUM,80x24,0,0{40x24,0,0,1,39x24,41,0,2}` | Does not exist |
//! | 3.7 | The same | Is a cell among the others, and is listed again in a final `<…>` unless the window is zoomed |
//! | From 3.8 | JSON | Is a cell with a `z` |
//!
//! Every release takes the first form, as long as it has no floating panes.

use serde::Deserialize;

/// A tree that is deeper than this is not read.
const MAX_DEPTH: usize = 64;
const JSON_VERSION: u32 = 2;

/// A rectangle of a window, in columns and rows. A floating pane's may start outside the window.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) struct Area {
    #[serde(rename = "w")]
    pub width: u16,
    #[serde(rename = "h")]
    pub height: u16,
    #[serde(rename = "x")]
    pub left: i32,
    #[serde(rename = "y")]
    pub top: i32,
}

#[derive(Clone, Copy, Deserialize)]
enum Kind {
    #[serde(rename = "p")]
    Pane,
    #[serde(rename = "h")]
    LeftToRight,
    #[serde(rename = "v")]
    TopToBottom,
}

#[derive(Deserialize)]
pub(super) struct Cell {
    #[serde(rename = "t")]
    kind: Kind,
    #[serde(flatten)]
    area: Area,
    #[serde(default, rename = "c")]
    children: Vec<Cell>,
    /// tmux's id of the pane, such as `%3`. Empty for a cell that is split.
    #[serde(default, rename = "I")]
    pane: String,
    /// The place of a floating pane in the stack of those.
    #[serde(rename = "z")]
    depth: Option<u32>,
}

#[derive(Deserialize)]
struct JsonLayout {
    #[serde(rename = "V")]
    version: u32,
    #[serde(rename = "L")]
    root: Cell,
}

impl Cell {
    /// `None` for a form that is not known.
    pub(super) fn parse(layout: &str) -> Option<Self> {
        if layout.starts_with('{') {
            let layout: JsonLayout = serde_json::from_str(layout).ok()?;
            return (layout.version == JSON_VERSION).then_some(layout.root);
        }
        let (_checksum, mut rest) = layout.split_once(',')?;
        let mut root = take_cell(&mut rest, 0)?;
        let listed = match rest.strip_prefix('<') {
            Some(list) => take_cells(&mut { list }, '>', 0)?,
            None => Vec::new(),
        };
        root.mark_floating(&listed);
        Some(root)
    }

    /// A pane floats if it is listed so, or if it is not where the next tile of its parent would be.
    fn mark_floating(&mut self, listed: &[Cell]) {
        if listed.iter().any(|cell| cell.pane == self.pane) {
            self.depth = Some(0);
        }
        let mut next = self.area;
        for child in &mut self.children {
            child.mark_floating(listed);
            match self.kind {
                Kind::LeftToRight => next.width = child.area.width,
                _ => next.height = child.area.height,
            }
            if child.children.is_empty() && child.area != next {
                child.depth = Some(0);
            }
            if child.depth.is_none() {
                // A border of one column or row lies between two tiles.
                match self.kind {
                    Kind::LeftToRight => next.left = next.left.saturating_add(i32::from(next.width) + 1),
                    _ => next.top = next.top.saturating_add(i32::from(next.height) + 1),
                }
            }
        }
    }

    /// Moves the floating panes into `floating`, and returns what is left of the tree.
    pub(super) fn without_floating(mut self, floating: &mut Vec<(String, Area)>) -> Option<Self> {
        if self.depth.is_some() {
            floating.push((self.pane, self.area));
            return None;
        }
        if matches!(self.kind, Kind::Pane) {
            return Some(self);
        }
        self.children = self.children.into_iter().filter_map(|child| child.without_floating(floating)).collect();
        if self.children.len() > 1 { Some(self) } else { self.children.pop() }
    }

    /// The ids of the panes, in the order in which `select-layout` fills their cells.
    pub(super) fn panes(&self) -> Vec<&str> {
        match self.kind {
            Kind::Pane => vec![&self.pane],
            _ => self.children.iter().flat_map(Self::panes).collect(),
        }
    }

    /// The argument for `select-layout`, in the form that every release takes.
    pub(super) fn to_layout(&self) -> String {
        let cells = self.describe();
        let checksum = cells.bytes().fold(0_u16, |sum, byte| sum.rotate_right(1).wrapping_add(byte.into()));
        format!("{checksum:04x},{cells}")
    }

    fn describe(&self) -> String {
        let Area { width, height, left, top } = self.area;
        let children = self.children.iter().map(Self::describe).collect::<Vec<_>>().join(",");
        let contents = match self.kind {
            Kind::Pane => format!(",{}", self.pane.trim_start_matches('%')),
            Kind::LeftToRight => format!("{{{children}}}"),
            Kind::TopToBottom => format!("[{children}]"),
        };
        format!("{width}x{height},{left},{top}{contents}")
    }
}

/// Reads `WIDTHxHEIGHT,LEFT,TOP` and then a pane's number or a list of cells, from the start of `text`.
fn take_cell(text: &mut &str, depth: usize) -> Option<Cell> {
    let area = Area {
        width: take_number(text, "")?,
        height: take_number(text, "x")?,
        left: take_number(text, ",")?,
        top: take_number(text, ",")?,
    };
    let (kind, closing) = match text.chars().next()? {
        '{' => (Kind::LeftToRight, '}'),
        '[' => (Kind::TopToBottom, ']'),
        _ => {
            let pane = format!("%{}", take_number::<u32>(text, ",")?);
            return Some(Cell { kind: Kind::Pane, area, children: Vec::new(), pane, depth: None });
        }
    };
    *text = &text[1..];
    let children = take_cells(text, closing, depth + 1)?;
    Some(Cell { kind, area, children, pane: String::new(), depth: None })
}

/// Reads cells with commas between them, and the `closing` bracket.
fn take_cells(text: &mut &str, closing: char, depth: usize) -> Option<Vec<Cell>> {
    if depth > MAX_DEPTH {
        return None;
    }
    let mut cells = vec![take_cell(text, depth)?];
    while let Some(rest) = text.strip_prefix(',') {
        *text = rest;
        cells.push(take_cell(text, depth)?);
    }
    *text = text.strip_prefix(closing)?;
    Some(cells)
}

fn take_number<T: std::str::FromStr>(text: &mut &str, prefix: &str) -> Option<T> {
    let rest = text.strip_prefix(prefix)?;
    let length = rest.find(|character: char| !character.is_ascii_digit() && character != '-').unwrap_or(rest.len());
    let (number, rest) = rest.split_at(length);
    *text = rest;
    number.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What tmux 3.3a printed for a window with the three tiles of the layouts below.
    const TILES: &str = "9517,120x40,0,0{60x40,0,0[60x20,0,0,0,60x19,0,21,2],59x40,61,0,1}";

    fn tiles_and_floating(layout: &str) -> (Option<String>, Vec<String>) {
        let mut floating = Vec::new();
        let tiles = Cell::parse(layout).unwrap().without_floating(&mut floating);
        let describe = |(pane, Area { width, height, left, top })| format!("{pane} {width}x{height} at {left},{top}");
        (tiles.map(|tiles| tiles.to_layout()), floating.into_iter().map(describe).collect())
    }

    #[test]
    fn each_form_gives_the_same_tiles_and_its_floating_panes() {
        assert_eq!(tiles_and_floating(TILES), (Some(TILES.into()), vec![]));

        let zoomed = "09ca,120x40,0,0{60x40,0,0[60x20,0,0,0,30x8,-5,6,3,60x19,0,21,2],59x40,61,0,1}";
        let listed = format!("{zoomed}<30x8,-5,6,3>");
        let json = r#"{"V":2,"L":{"t":"h","w":120,"h":40,"x":0,"y":0,"c":[{"t":"v","w":60,"h":40,"x":0,"y":0,"c":[
            {"t":"p","w":60,"h":20,"x":0,"y":0,"l":2,"i":0,"I":"%0"},
            {"t":"p","w":60,"h":19,"x":0,"y":21,"a":true,"i":1,"I":"%2"},
            {"t":"p","w":30,"h":8,"x":-5,"y":6,"i":3,"z":0,"I":"%3"}]},
            {"t":"p","w":59,"h":40,"x":61,"y":0,"l":1,"i":2,"I":"%1"}]}}"#;
        for layout in [zoomed, &listed, json] {
            assert_eq!(tiles_and_floating(layout), (Some(TILES.into()), vec!["%3 30x8 at -5,6".into()]), "{layout}");
        }
    }

    #[test]
    fn a_window_may_have_no_tile() {
        assert_eq!(tiles_and_floating("8b0d,30x8,5,6,6<30x8,5,6,6>"), (None, vec!["%6 30x8 at 5,6".into()]));
    }

    #[test]
    fn what_is_cut_off_too_deep_or_of_a_later_form_is_not_read() {
        for length in 0..TILES.len() {
            assert!(Cell::parse(&TILES[..length]).is_none(), "{length}");
        }
        assert!(Cell::parse(&format!("0000,{}", "1x1,0,0{".repeat(100_000))).is_none());
        assert!(Cell::parse(r#"{"V":3,"L":{"t":"p","w":1,"h":1,"x":0,"y":0,"I":"%0"}}"#).is_none());
    }
}
