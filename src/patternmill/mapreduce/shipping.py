from patternmill.runtime.shipping import pack_error, package_zip, unpack_error

__all__ = ["pack_error", "package_zip", "unpack_error"]
