from pages.ui.shared import job, session
from pages.ui.shared.heading import heading
from pages.ui.targets import views

heading("Targets", "Is my model still good, and what about the next file?")
study = session.study_with_data()

views.overview(study)
views.add_file(study)
job.stand_by(study.target)
