//! What someone has just changed, and so waits for.

use foldhash::HashSet;

use super::{history::History, observed::Observed};
use crate::{
    routing::Hostname,
    translate::{ParentState, TunnelKey},
};

#[derive(Default)]
pub struct Edited<'a> {
    pub tunnels: HashSet<&'a TunnelKey>,
    pub hostnames: HashSet<&'a Hostname>,
}

impl<'a> Edited<'a> {
    pub fn find(observed: &Observed<'a>, history: &History) -> Self {
        let (translation, mut edited) = (observed.translation, Self::default());
        let routes = translation.routes.iter();
        let routes = routes.filter(|route| history.edited.contains_key(&route.key));
        for parent in routes.flat_map(|route| &route.parents) {
            if let ParentState::Judged {
                publication: Ok(own),
                ..
            } = &parent.state
            {
                let tunnel = translation.tunnels.get(own.tunnel);
                edited.tunnels.extend(tunnel.map(|tunnel| &tunnel.key));
                edited.hostnames.extend(&own.hostnames);
            }
        }
        edited
    }
}
