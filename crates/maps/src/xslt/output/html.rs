//! What the `html` method knows of HTML.

use xpath::Node;

pub const EMPTY_ELEMENTS: &str = "area base basefont br col frame hr img input isindex link meta param";
pub const UNESCAPED_ELEMENTS: &str = "script style";
/// White space around or inside these would show.
pub const INLINE_ELEMENTS: &str = "a abbr acronym b bdo big br button cite code del dfn em font i img input ins kbd \
    label q s samp select small span strike strong sub sup textarea tt u var";
pub const PREFORMATTED_ELEMENTS: &str = "pre";
pub const BOOLEAN_ATTRIBUTES: &str =
    "checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected";
pub const URI_ATTRIBUTES: &str = "action background cite classid codebase data href longdesc profile src usemap";

/// A name in a namespace is not HTML's.
pub fn is_one_of(node: &Node, names: &str) -> bool {
    let name = node.name();
    name.namespace.is_empty() && names.split(' ').any(|known| known.eq_ignore_ascii_case(&name.local))
}
