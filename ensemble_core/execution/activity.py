"""The wording of progress and error messages for each kind of job."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    """A kind of job, as messages name it."""

    label: str  # of the progress bar, such as "Training"
    subject: str  # of an error message, such as "The fit"
    advice: str  # a sentence on how to stay within the resource limits


FITTING = Activity(
    "Training", "The fit", "Use fewer trees, a lower depth, or fewer rows or features."
)
PREDICTING = Activity("Predicting", "The prediction", "Use fewer rows or fewer trees.")
ANALYZING = Activity("Computing", "The computation", FITTING.advice)
REPORTING = Activity("Building the report", "Building the report", FITTING.advice)
READING = Activity("Reading the file", "Reading the file", "Keep fewer rows or columns.")
SPLITTING = Activity("Splitting the rows", "Splitting the rows", "Keep fewer rows or columns.")
