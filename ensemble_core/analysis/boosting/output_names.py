"""The display name of the quantity that a booster's leaf values are added to."""

from ensemble_core.trees.ensemble import Ensemble, Link


def get_summed_output_name(ensemble: Ensemble) -> str:
    """Return "prediction", "log", "log-odds" or "logit" for a gradient-boosted `ensemble`.

    A softmax input is a logit. It is not its class's log-odds, which depends on every logit.
    """
    if not ensemble.is_classifier:
        return {Link.IDENTITY: "prediction", Link.LOG: "log", Link.LOGIT: "logit"}[ensemble.link]
    return "log-odds" if ensemble.is_logistic else "logit"
