//! `explain`: the route, rule and origin that serve a URL, and why each near miss lost.

mod near_misses;
mod private;
mod probes;
mod request;
mod trial;

use std::sync::Arc;

use anstyle::Style;
use serde::Serialize;
use serde_json::Value;

use self::{near_misses::NearMiss, private::PrivateAnswer, request::Request, trial::Trial};
use super::{
    args::ExplainArgs,
    finding::Finding,
    guards, live,
    output::{BAD, CAUTION, GOOD, HEADING, PLAIN, Report, fact},
    preview::Preview,
    remarks,
    table::Handling,
    view::View,
    visible::Visible,
};
use crate::{
    api::{
        Name,
        finding::{ConditionType, list},
    },
    cloudflare::cloudflared::Rule,
    daemon::settings::Settings,
    routing::{self, Hostname, RouteKind, RuleId, Stream},
    translate::{Effect, Translation, Tunnel, logins::Domain, review_of},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    host: String,
    path: String,
    /// Whether a backend gets the request.
    served: bool,
    /// One for each tunnel that has a rule for the hostname, or for every tunnel if none has.
    answers: Vec<Answer>,
    near_misses: Vec<NearMiss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    private: Option<PrivateAnswer>,
    /// What the user's rights do not show.
    #[serde(skip_serializing_if = "Option::is_none")]
    unseen: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    tunnel: String,
    gateways: Vec<String>,
    route: Option<RouteRule>,
    /// cloudflared's.
    rule: Arc<Rule>,
    /// Null unless the request passes the proxy.
    proxy: Option<Handling>,
    /// Who may enter, where an AccessPolicy covers the URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    login: Option<String>,
    /// In the order that the request meets them.
    guards: Vec<String>,
    /// What every rule of the tunnel inherits.
    #[serde(skip_serializing_if = "Option::is_none")]
    tunnel_origin_request: Option<Value>,
    /// The command that a client runs, where the rule is not HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<String>,
    /// What an Ingress's annotations do here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    annotations: Vec<Effect>,
    /// What is wrong with the route or the tunnel.
    notes: Vec<String>,
    checks: Vec<Finding>,
}

impl Answer {
    /// The status that the connector or its proxy answers with, where no backend gets the request.
    fn status(&self) -> Option<u16> {
        match &self.proxy {
            Some(handling) => handling.status,
            None => self.rule.service.strip_prefix("http_status:")?.parse().ok(),
        }
    }

    fn headline(&self, url: &str) -> (Style, String) {
        let Some(code) = self.status() else {
            let destination = match &self.proxy {
                Some(handling) => {
                    let names = handling.backends.iter().map(|backend| &backend.name);
                    format!("through the proxy to {}", list(names, ", "))
                }
                None => format!("to {}", self.rule.service),
            };
            return (GOOD, format!("{url} goes {destination}"));
        };
        let (style, why) = match code {
            200..300 => (GOOD, "its rule answers by itself"),
            300..400 => (GOOD, "its rule redirects"),
            400 => (
                BAD,
                "a backend could read its path as another, which is not routed or has another guard",
            ),
            404 if self.route.is_none() => (BAD, "no route matches"),
            404 => (BAD, "its rule answers so, unless an earlier filter does"),
            401..500 => (BAD, "its rule refuses every request"),
            503 => (BAD, "its rule has a guard, and is closed for now"),
            _ => (BAD, "its rule has no usable backend"),
        };
        (style, format!("{url} answers {code}: {why}"))
    }
}

#[derive(Serialize)]
struct RouteRule {
    kind: &'static str,
    name: String,
    rule: usize,
}

pub async fn run(args: &ExplainArgs, settings: &Settings) -> anyhow::Result<Report> {
    let request = Request::parse(&args.url, &args.method, &args.headers)?;
    let explanation = if args.files.paths.is_empty() {
        explain_live(&request, args, settings).await?
    } else {
        let preview = Preview::read(&args.files, &args.classes, settings.for_preview("default"))?;
        let remarks = preview.manifests.remarks.iter();
        remarks::report(remarks.filter(|it| it.topic.is_problem()));
        explain(&request, &preview.into(), None)?
    };
    let report = Report::of(args.cluster.output, &explanation, text)?;
    Ok(report.negative_if(args.strict && !explanation.served))
}

async fn explain_live(
    request: &Request,
    args: &ExplainArgs,
    settings: &Settings,
) -> anyhow::Result<Explanation> {
    let client = live::connect(&args.cluster.kube).await?;
    let options = settings.for_cluster(client.default_namespace());
    let visible = Visible::read(&client, &options.namespace, &options.controller).await?;
    let unseen = visible.caveat();
    if visible.lacks_gateways() {
        let view = View::without_secrets(visible.snapshot, options)?;
        let mut explanation = explain(request, &view, unseen)?;
        for answer in &mut explanation.answers {
            "unknown".clone_into(&mut answer.tunnel);
        }
        return Ok(explanation);
    }
    let mut view = View::with_secrets(&client, visible.snapshot, settings, false).await;
    let cloudflare = live::cloudflare(settings)?;
    let mut unlocated = view.locate(&cloudflare).await;
    let mut explanation = explain(request, &view, unseen)?;
    let tunnels = tunnels(request, &view.translation);
    for (answer, tunnel) in explanation.answers.iter_mut().zip(tunnels) {
        let session = unlocated
            .remove(&tunnel.key)
            .map_or_else(|| view.session(&cloudflare, tunnel), Err);
        let probed = probes::run(&client, session, tunnel, request, &answer.rule).await;
        (answer.checks, answer.tunnel_origin_request) = (probed.findings, probed.origin_request);
    }
    Ok(explanation)
}

fn tunnels<'a>(request: &Request, translation: &'a Translation) -> Vec<&'a Tunnel> {
    let covers = |rule: &Arc<Rule>| {
        !rule.is_catch_all() && !rule.is_against_climbing() && rule.hostname.covers(&request.host)
    };
    let (knowing, others): (Vec<_>, Vec<_>) = translation.tunnels.iter().partition(|it| {
        let mut hostnames = it.desired.hostnames.iter();
        it.desired.rules.iter().any(covers)
            || hostnames.any(|hostname| hostname.covers(&request.host))
    });
    if knowing.is_empty() { others } else { knowing }
}

fn explain(request: &Request, view: &View, unseen: Option<String>) -> anyhow::Result<Explanation> {
    let translation = &view.translation;
    let mut answers = Vec::new();
    for tunnel in tunnels(request, translation) {
        answers.push(answer(request, tunnel, view)?);
    }
    let private = private::find(&request.host, translation);
    let is_only_private = private.is_some() && answers.iter().all(|it| it.route.is_none());
    if is_only_private {
        answers.clear();
    }
    let trials = Vec::from_iter(translation.tunnels.iter().map(|it| Trial::new(request, it)));
    Ok(Explanation {
        host: request.host.to_string(),
        path: request.path.clone(),
        served: is_only_private || answers.iter().any(|answer| answer.status().is_none()),
        near_misses: near_misses::find(&request.host, &trials, &view.snapshot, translation),
        answers,
        private,
        unseen,
    })
}

fn answer(request: &Request, tunnel: &Tunnel, view: &View) -> anyhow::Result<Answer> {
    let (translation, host) = (&view.translation, &request.host);
    let trial = Trial::new(request, tunnel);
    let winner = trial.winner().map(|found| &**found.rule);
    let mut notes = Vec::new();
    for name in tunnel.desired.unmanaged.iter().filter(|it| it.covers(host)) {
        notes.push(format!("{name} is unmanaged, so its own rules may answer"));
    }
    if let Some(winner) = winner {
        notes.extend(route_problems(&winner.id, translation));
    }
    // A Secret that this user cannot read does not freeze the daemon.
    if tunnel.is_paused() || tunnel.credentials.is_some() || view.options.offline {
        notes.extend(tunnel.hold.as_ref().map(|hold| hold.problem().to_string()));
    }
    notes.dedup();
    let mut annotations = Vec::new();
    if let Some(id) = winner.map(|it| &it.id)
        && id.kind == RouteKind::Ingress
        && let Some(review) = review_of(&Name::of(&id.route), &view.snapshot, &view.options)
    {
        annotations = review.annotations;
        notes.extend(review.notes);
    }
    let rule = request.first_match(&tunnel.desired.rules)?;
    Ok(Answer {
        tunnel: tunnel.key.to_string(),
        gateways: tunnel.gateway_names(),
        route: winner.map(|it| RouteRule {
            kind: it.id.kind.into(),
            name: it.id.route.to_string(),
            rule: it.id.index,
        }),
        rule: rule.cloned().unwrap_or_default(),
        proxy: trial.handling(),
        login: login(request, translation),
        guards: guards::on_the_way(translation, host, &request.path, winner),
        tunnel_origin_request: None,
        client: winner.and_then(|rule| client_command(rule, host)),
        annotations,
        notes,
        checks: Vec::new(),
    })
}

/// The edge goes by the most specific application, whichever route then serves the request.
fn login(request: &Request, translation: &Translation) -> Option<String> {
    let asked = Domain::new(&request.host, &request.path);
    let (domain, application) = asked.deciding(&translation.applications)?;
    Some(format!("{} on {domain}", guards::who_enters(application)))
}

fn client_command(rule: &routing::Rule, host: &Hostname) -> Option<String> {
    Some(match rule.stream()? {
        Stream::Ssh => format!("ssh -o ProxyCommand='cloudflared access ssh --hostname %h' {host}"),
        Stream::Tcp | Stream::Rdp | Stream::Smb => {
            format!("cloudflared access tcp --hostname {host} --url 127.0.0.1:PORT")
        }
    })
}

/// What the status of a rule's route has to say.
fn route_problems(rule: &RuleId, translation: &Translation) -> Vec<String> {
    let routes = translation.routes.iter().filter(|it| it.has_rule(rule));
    let conditions = routes.flat_map(|route| route.conditions());
    let problems = conditions.filter(|it| it.is_problem() && it.kind != ConditionType::Accepted);
    problems
        .map(|problem| format!("{}: {}", problem.reason, problem.message))
        .collect()
}

fn text(explanation: &Explanation) -> Report {
    let mut report = Report::default();
    let url = format!("{}{}", explanation.host, explanation.path);
    if let Some(private) = &explanation.private {
        private.show(&explanation.host, &mut report);
    } else if explanation.answers.is_empty() {
        report.line(
            BAD,
            format_args!("{url} is not served: no accepted Gateway of ours has a tunnel; try `tunnelgate check`"),
        );
    }
    for answer in &explanation.answers {
        let (style, headline) = answer.headline(&url);
        report.line(style.bold(), headline);
        let facts = facts(answer).into_iter().map(fact);
        let notes = answer.notes.iter();
        let notes = notes.map(|note| (CAUTION, ["note".to_owned(), note.clone()]));
        report.table(2, facts.chain(notes));
        if !answer.checks.is_empty() {
            report.line(PLAIN, "");
            report.table(2, answer.checks.iter().map(Finding::row));
        }
    }
    if !explanation.near_misses.is_empty() {
        report.line(PLAIN, "");
        report.line(HEADING, "Near misses");
        let misses = explanation.near_misses.iter();
        let rows = misses.map(|miss| (PLAIN, [miss.title(), miss.reason.clone()]));
        report.table(2, rows);
    }
    if let Some(unseen) = &explanation.unseen {
        report.line(CAUTION, unseen);
    }
    report
}

/// The labelled lines under an answer's headline.
fn facts(answer: &Answer) -> Vec<(&str, String)> {
    let mut facts = Vec::new();
    if let Some(RouteRule { kind, name, rule }) = &answer.route {
        facts.push(("route", format!("{kind} {name} rules[{rule}]")));
    }
    if answer.proxy.is_none() {
        let rule = &answer.rule;
        facts.push(("rule", format!("{} {}", rule.hostname, rule.path)));
        let settings = rule.origin_request.fields();
        facts.extend(settings.map(|fields| ("settings", serde_json::json!(fields).to_string())));
        facts.push(("proxy", "no, cloudflared serves it alone".to_owned()));
    }
    facts.extend(answer.login.clone().map(|login| ("login", login)));
    for (guard, number) in answer.guards.iter().zip(1..) {
        facts.push(("guard", format!("{number}. {guard}")));
    }
    if let Some(own) = &answer.tunnel_origin_request {
        facts.push(("inherits", format!("the tunnel's own originRequest {own}")));
    }
    facts.extend(answer.client.clone().map(|client| ("client", client)));
    facts.extend(answer.proxy.iter().flat_map(Handling::facts));
    for it in &answer.annotations {
        let text = format!("{} ({}): {}", it.annotation, it.class, it.effect);
        facts.push(("annotation", text));
    }
    let gateways = answer.gateways.join(", ");
    facts.push(("tunnel", format!("{} ({gateways})", answer.tunnel)));
    facts
}
