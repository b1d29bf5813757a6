"""The commands and their options. Each imports its machinery late, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from bandit_agents.cli import columns
from bandit_agents.cli.advise import advise
from bandit_agents.cli.replay import replay

app = typer.Typer(
    help=(
        "Compare bandit policies. With no command it runs [bold]compare[/bold], which by default plays five "
        "policies on the reference problem. For its options, see [bold]compare --help[/bold]."
    ),
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _option(panel: str, metavar: str, text: str, *names: str) -> object:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


_AGENT_HELP = "A policy such as epsilon-greedy:epsilon=0.05, your own as mine.py:MyAgent, or ppo, a2c or dqn."
_VARY_HELP = "Try these values of a parameter of the policies or the problem, or of steps, batch-size or delay."
_PROBLEM, _EXPERIMENT, _OUTPUT = "Problem", "Experiment", "Output"

Problem = Annotated[
    str | None,
    _option(_PROBLEM, "NAME", "A problem such as gaussian:n_arms=5, or your own as mine.py:MyProblem.", "--problem"),
]
RewardFeatures = Annotated[
    str | None, _option(_PROBLEM, "A,B,...", "The columns of --rewards that are a context, not arms.", "--features")
]
Rewards = Annotated[
    Path | None,
    _option(_PROBLEM, "FILE", "A CSV file with a column for each arm, a row for each step.", "--rewards"),
]
Arms = Annotated[Path | None, _option(_PROBLEM, "FILE", "A CSV file of arms, of counts, or a log.", "--arms")]
Probabilities = Annotated[str | None, _option(_PROBLEM, "P,P,...", "Each arm's chance to pay.", "--probabilities")]
Values = Annotated[str | None, _option(_PROBLEM, "V,V,...", "What each arm pays. Default: 1.", "--values")]
Steps = Annotated[
    str | None,
    _option(_EXPERIMENT, "N", "Pulls in a run. Default: 1e6 on k-armed, else the problem's own.", "--steps"),
]
Seed = Annotated[int, _option(_EXPERIMENT, "N", "Default: 0.", "--seed")]
BatchSize = Annotated[str, _option(_EXPERIMENT, "N", "Show rewards only every N pulls.", "--batch-size")]
Delay = Annotated[float, _option(_EXPERIMENT, "N", "Show each reward late, by N pulls on average.", "--delay")]
KnownValues = Annotated[bool, _option(_EXPERIMENT, " ", "Tell the policies what each arm pays.", "--known-values")]
Stop = Annotated[
    str | None, _option(_EXPERIMENT, "RULE", "End a run at its winner, as with confident:delta=0.05.", "--stop")
]
Format = Annotated[str, _option(_OUTPUT, "KIND", "text (default), csv, json or latex.", "--format")]
Table = Annotated[str, _option(_OUTPUT, "KIND", "summary (default), curves, runs or arms.", "--table")]
Plot = Annotated[Path | None, _option(_OUTPUT, "FILE", "Draw a figure: .png, .svg or .pdf.", "--plot")]
Figure = Annotated[
    str | None,
    _option(
        _OUTPUT,
        "KIND",
        "What --plot draws: regret, reward, optimal, pulls, distribution, sweep or beliefs.",
        "--figure",
    ),
]
NoCompile = Annotated[
    bool, _option(_EXPERIMENT, " ", "Run as plain Python: slow, but a rule may use any code.", "--no-compile")
]
Log = Annotated[bool, _option(_OUTPUT, " ", "Put the figure's steps on a log axis.", "--log")]


@app.command("sweep", help="Compare policies over the values of a parameter, given with --vary.")
@app.command("compare", help="Play many runs of each policy, and compare their rewards and regret.")
def compare(
    context: typer.Context,
    agents: Annotated[
        list[str] | None,
        _option(_EXPERIMENT, "POLICY", f"{_AGENT_HELP} Repeat it for several.", "--agent", "-a"),
    ] = None,
    vary: Annotated[
        list[str] | None,
        _option(_EXPERIMENT, "NAME=X,X,...", _VARY_HELP, "--vary"),
    ] = None,
    steps: Steps = None,
    runs: Annotated[
        str | None,
        _option(_EXPERIMENT, "N", "Runs of each policy. Default: 100, or more if needed and cheap.", "--runs"),
    ] = None,
    seed: Seed = 0,
    batch_size: BatchSize = "1",
    delay: Delay = 0.0,
    known_values: KnownValues = False,
    stop: Stop = None,
    no_compile: NoCompile = False,
    threads: Annotated[int | None, _option(_EXPERIMENT, "N", "Default: one for each core.", "--threads")] = None,
    scheduler: Annotated[
        str | None, _option(_EXPERIMENT, "ADDRESS", "Play on this Dask scheduler.", "--scheduler")
    ] = None,
    problem: Problem = None,
    arms: Arms = None,
    rewards: Rewards = None,
    probabilities: Probabilities = None,
    values: Values = None,
    arm: columns.Arm = None,
    reward: columns.Reward = None,
    visitors: columns.Visitors = None,
    conversions: columns.Conversions = None,
    rate: columns.Rate = None,
    price: columns.Price = None,
    probability: columns.Probability = None,
    time: columns.Time = None,
    reward_time: columns.RewardTime = None,
    totals: columns.Totals = None,
    duplicates: columns.Duplicates = None,
    mean: columns.Mean = None,
    deviation: columns.Deviation = None,
    id: columns.Id = None,
    event: columns.Event = None,
    blanks: columns.Blanks = None,
    date_order: columns.DateOrder = None,
    sheet: columns.Sheet = None,
    features: RewardFeatures = None,
    out: Annotated[
        Path | None,
        _option(_OUTPUT, "FOLDER", "Keep results, tables and figures here, and resume from it.", "--out"),
    ] = None,
    output_format: Format = "text",
    table: Table = "summary",
    plot: Plot = None,
    figure: Figure = None,
    log: Log = False,
) -> None:
    from bandit_agents.cli import jobs, output, studies

    if context.info_name == "sweep" and not vary:
        raise ValueError("sweep needs --vary, as in: sweep -a epsilon-greedy --vary epsilon=0.01,0.03,0.1")
    report = output.Report(output_format, table, plot, figure, log)
    job = jobs.Job(
        problem=problem,
        arms=columns.read_arms(arms, context),
        rewards=rewards,
        features=features,
        probabilities=probabilities,
        values=values,
        steps=steps,
        seed=seed,
        batch_size=batch_size,
        delay=delay,
        known_values=known_values,
        stop=stop,
        runs=runs,
        compiled=not no_compile,
    )
    players, experiments = jobs.plan(job, agents or [], vary or [])
    report.check_study(len(experiments) > 1)
    if out:
        jobs.check_fits(job, players, experiments[0][0], out)
    study = jobs.compare(players, experiments, runs is None, out, threads, scheduler)
    if out:
        # With the policies that earlier commands played there.
        output.write_for_a_paper(studies.load(out), out, swept=bool(vary))
    report.show(study, swept=bool(vary))


@app.command()
def train(
    context: typer.Context,
    agent: Annotated[str | None, _option(_EXPERIMENT, "POLICY", _AGENT_HELP, "--agent", "-a")] = None,
    steps: Steps = None,
    seed: Seed = 0,
    batch_size: BatchSize = "1",
    delay: Delay = 0.0,
    known_values: KnownValues = False,
    stop: Stop = None,
    no_compile: NoCompile = False,
    problem: Problem = None,
    arms: Arms = None,
    rewards: Rewards = None,
    probabilities: Probabilities = None,
    values: Values = None,
    arm: columns.Arm = None,
    reward: columns.Reward = None,
    visitors: columns.Visitors = None,
    conversions: columns.Conversions = None,
    rate: columns.Rate = None,
    price: columns.Price = None,
    probability: columns.Probability = None,
    time: columns.Time = None,
    reward_time: columns.RewardTime = None,
    totals: columns.Totals = None,
    duplicates: columns.Duplicates = None,
    mean: columns.Mean = None,
    deviation: columns.Deviation = None,
    id: columns.Id = None,
    event: columns.Event = None,
    blanks: columns.Blanks = None,
    date_order: columns.DateOrder = None,
    sheet: columns.Sheet = None,
    features: RewardFeatures = None,
    output_format: Format = "text",
    plot: Annotated[
        Path | None,
        _option(_OUTPUT, "FILE", "Draw the agent's beliefs over time: .png, .svg or .pdf.", "--plot"),
    ] = None,
) -> None:
    """Train one agent through the plain reset/step loop, and show its learned values beside the true ones."""
    from bandit_agents.cli import jobs, output, studies, training

    report = output.Report(output_format, plot=plot, figure="beliefs" if plot else None)
    job = jobs.Job(
        problem=problem,
        arms=columns.read_arms(arms, context),
        rewards=rewards,
        features=features,
        probabilities=probabilities,
        values=values,
        steps=steps,
        seed=seed,
        batch_size=batch_size,
        delay=delay,
        known_values=known_values,
        stop=stop,
        runs="1",
        compiled=not no_compile,
    )
    (*_, player), ((_, experiment),) = jobs.plan(job, [agent] if agent else [], [])
    report.show_rows(*training.train_one(experiment, player))
    if plot:
        report.draw([studies.Part({}, jobs.play(experiment, [player]))])


app.command()(advise)
app.command()(replay)


@app.command()
def show(
    path: Annotated[Path, typer.Argument(help="An output folder, or a file of saved results.")],
    output_format: Format = "text",
    table: Table = "summary",
    plot: Plot = None,
    figure: Figure = None,
    log: Log = False,
) -> None:
    """Print or draw saved results."""
    from bandit_agents.cli import output, studies

    report, study = output.Report(output_format, table, plot, figure, log), studies.load(path)
    report.check_study(len(study) > 1)
    report.show(study)


@app.command()
def policies() -> None:
    """List the policies and their parameters."""
    from bandit_agents.cli import listing

    listing.show_policies()


@app.command()
def problems() -> None:
    """List the problems and their parameters."""
    from bandit_agents.cli import listing

    listing.show_problems()
