// What the preprocessor shows of a source at each ISA of its set. It is run only for a source whose
// text gives cause, and once for all the ISAs that this text cannot tell apart.
#pragma once

#include <deque>

#include "dispatch/checks/dependence.hpp"
#include "dispatch/checks/source_text.hpp"
#include "dispatch/checks/wide_vectors.hpp"

namespace isakit {

class Survey {
 public:
  /// `compiled` are the ISAs for which the source is known to compile. `needs_own_text` asks also
  /// about the declarations in the source itself, which no other source can share. What an
  /// `earlier` survey of the job has preprocessed is not preprocessed again.
  Survey(const Job& job, const Words& files, const std::vector<std::size_t>& compiled,
         bool needs_own_text, const Survey* earlier = nullptr);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() = default;

  const SourceText& text() const { return text_; }
  const WideVectors& wide_vectors() const { return wide_; }
  const std::vector<Entity>& entities() const { return entities_; }
  const std::vector<Reading>& readings() const { return readings_; }

  /// The position among those of the one that stands for that ISA; nothing if none was needed.
  std::optional<std::size_t> reading_for(std::size_t isa) const;

  /// The lines of a header, as it is written.
  const std::vector<std::string_view>& lines_of(const std::string& file) const;

 private:
  std::vector<std::size_t> distinct_isas(const std::vector<std::size_t>& compiled) const;
  std::string preprocess(std::size_t isa, bool must_succeed) const;
  void read(std::string_view text, bool must_succeed);
  bool tests_isa(const std::string& file) const;

  const Job& job_;
  SourceText text_;
  std::map<std::size_t, std::string> outputs_;  // by ISA; the tokens point into them
  mutable std::deque<std::string> texts_;       // that the lines point into
  mutable std::map<std::string, std::vector<std::string_view>> lines_;
  std::vector<Reading> readings_;
  std::vector<std::size_t> read_isas_;
  WideVectors wide_;
  std::vector<Entity> entities_;
};

}  // namespace isakit
