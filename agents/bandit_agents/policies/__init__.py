"""The policies, one to a file. Listing one here gives it a name on the command line and in saved files."""

from bandit_agents.policies.beta_thompson import BetaThompson
from bandit_agents.policies.discounted_ucb import DiscountedUCB
from bandit_agents.policies.epsilon_greedy import EpsilonGreedy
from bandit_agents.policies.exp3 import EXP3
from bandit_agents.policies.explore_then_commit import ExploreThenCommit
from bandit_agents.policies.gaussian_thompson import GaussianThompson
from bandit_agents.policies.glr_kl_ucb import GLRKLUCB
from bandit_agents.policies.gradient_bandit import GradientBandit
from bandit_agents.policies.greedy import Greedy
from bandit_agents.policies.imed import IMED
from bandit_agents.policies.kl_ucb import KLUCB
from bandit_agents.policies.lin_ucb import LinUCB
from bandit_agents.policies.linear_thompson import LinearThompson
from bandit_agents.policies.moss import MOSS
from bandit_agents.policies.payout_gittins import PayoutGittins
from bandit_agents.policies.payout_imed import PayoutIMED
from bandit_agents.policies.payout_thompson import PayoutThompson
from bandit_agents.policies.rbsda import RBSDA
from bandit_agents.policies.restarting import Restarting
from bandit_agents.policies.sliding_window_ucb import SlidingWindowUCB
from bandit_agents.policies.softmax import BoltzmannPolicy, Softmax
from bandit_agents.policies.successive_rejects import SuccessiveRejects
from bandit_agents.policies.top_two import TopTwo
from bandit_agents.policies.tsallis_inf import TsallisINF
from bandit_agents.policies.ucb1 import UCB1
from bandit_agents.policies.ucb_tuned import UCBTuned
from bandit_agents.policies.uniform_random import UniformRandom
from bandit_agents.rules.policy import Arm, Policy, Run

__all__ = [
    "EXP3",
    "GLRKLUCB",
    "IMED",
    "KLUCB",
    "MOSS",
    "POLICIES",
    "RBSDA",
    "UCB1",
    "Arm",
    "BetaThompson",
    "BoltzmannPolicy",
    "DiscountedUCB",
    "EpsilonGreedy",
    "ExploreThenCommit",
    "GaussianThompson",
    "GradientBandit",
    "Greedy",
    "LinUCB",
    "LinearThompson",
    "PayoutGittins",
    "PayoutIMED",
    "PayoutThompson",
    "Policy",
    "Restarting",
    "Run",
    "SlidingWindowUCB",
    "Softmax",
    "SuccessiveRejects",
    "TopTwo",
    "TsallisINF",
    "UCBTuned",
    "UniformRandom",
]

POLICIES: dict[str, type[Policy]] = {
    name: kind
    for name, kind in sorted(globals().items())
    if isinstance(kind, type) and issubclass(kind, Policy) and kind not in (Policy, BoltzmannPolicy)
}
