import pytest

pytest.register_assert_rewrite(
    "tests.integration.steps",
    "tests.integration.project_steps",
    "tests.integration.ray_steps",
    "tests.integration.spark_steps",
    "tests.integration.storage_steps",
)
