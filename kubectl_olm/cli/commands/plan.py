import sys

from kubectl_olm.cli import terminal
from kubectl_olm.cli.flags import Output
from kubectl_olm.cli.request import RequestFlags, planning
from kubectl_olm.cli.runtime_flags import RuntimeFlags
from kubectl_olm.cli.views.plan import plan_document, plan_lines
from kubectl_olm.cluster.connection import has_kubeconfig
from kubectl_olm.errors import UsageError
from kubectl_olm.model.plan import Plan
from kubectl_olm.runtime.runtime import ClusterUse, Runtime
from kubectl_olm.targets import target_of
from kubectl_olm.workflows.plan import plan_ahead


def run(flags: RequestFlags, where: RuntimeFlags, output: Output = "text") -> None:
    """Show what gets installed, step by step, and why. Nothing is changed.

    With no package and no -f, it shows what OLM will do next by itself, in the
    cluster or in a dump of one.

    Examples:
      # An operator and its dependency, with no cluster
      kubectl olm plan bakery --catalog examples

      # The newest version in a range that runs on Kubernetes 1.30
      kubectl olm plan 'bakery@<1.2.0' --kube-version 1.30 --catalog examples

      # What OLM does next with the Subscriptions in a dump
      kubectl olm plan --state dump.yaml --catalog olm/community=./catalog
    """
    if flags.packages or flags.file:
        with planning(flags, where, "plan") as (target, planned):
            _show(planned.plan, target.runtime, output)
        return
    has_cluster = not where.state and has_kubeconfig(where.connection.connection)
    with where.open(ClusterUse.ALWAYS if has_cluster else ClusterUse.NEVER) as runtime:
        if not runtime.has_state:
            hint = "name a package, an operators.yaml with -f, or a dump of a cluster with --state"
            raise UsageError("usage", "there is nothing to plan", hint)
        _show(plan_ahead(target_of(runtime), flags.namespace), runtime, output)


def _show(plan: Plan, runtime: Runtime, output: str) -> None:
    if output != "text":
        terminal.emit(plan_document(plan, runtime.notices), output)
    elif not plan.namespaces:
        terminal.tell("There are no operators, so OLM has nothing to do.")
    else:
        for line, style in plan_lines(plan):
            terminal.out(terminal.wrapped(line, sys.stdout), style)
