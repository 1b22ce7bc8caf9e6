// OCI layouts and the archives of `docker save`. Their layers are scanned as any archives are, and
// then laid over one another, so that only the final file system is left.
#pragma once

#include "analysis/input/inventory.hpp"

namespace isakit {

/// What a scan keeps for that, besides its items.
struct Listings {
  /// The names in one archive, of whatever kind.
  struct Listing {
    std::size_t tree = Place::disk;
    Words paths, folders;
    std::string problem;
  };

  std::map<Place, Listing> of_archives;
  std::map<Place, std::string> documents;
  std::set<Place> hard_links;
  std::size_t trees = Place::disk;  ///< the last that is in use
};

/// The most that is kept of a manifest, a configuration or an ld.so.conf.
constexpr std::size_t largest_document = 4 << 20;

/// Whether a file may be one of those. `head` is its start.
bool may_describe_an_image(const Place& place, std::string_view head);

/// Whether a folder on disk is laid out as an image.
bool is_image_folder(const std::string& path);

/// Replaces the members of each item that is an image.
void unfold_images(Inventory& inventory, Listings& listings);

}  // namespace isakit
