"""A Cinder driver whose volumes hold nothing."""

# mypy: disable-error-code="import-not-found, import-untyped, misc"
from cinder.volume.driver import VolumeDriver


class DisklessDriver(VolumeDriver):
    def _do_nothing(self, *args: object, **options: object) -> None:
        pass

    check_for_setup_error = create_volume = extend_volume = delete_volume = _do_nothing
    create_export = ensure_export = remove_export = terminate_connection = _do_nothing
    create_snapshot = delete_snapshot = _do_nothing

    def clone_image(self, *args: object) -> tuple[None, bool]:
        return None, True

    def initialize_connection(self, *args: object) -> dict[str, object]:
        return {"driver_volume_type": "local", "data": {}}

    def _update_volume_stats(self) -> None:
        self._stats = {
            "volume_backend_name": "diskless",
            "vendor_name": "none",
            "driver_version": "1",
            "storage_protocol": "none",
            "total_capacity_gb": "infinite",
            "free_capacity_gb": "infinite",
            "reserved_percentage": 0,
        }
