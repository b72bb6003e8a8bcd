package server

import (
	"net/http"

	"github.com/millrace/millrace/internal/app/schedule"
)

func (s *Server) listSchedules(w http.ResponseWriter, r *request) error {
	all, err := s.scheduler.List(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string][]schedule.Schedule{"schedules": append([]schedule.Schedule{}, all...)})
}

func (s *Server) addSchedule(w http.ResponseWriter, r *request) error {
	spec, err := bodyOf[schedule.Spec](r)
	if err != nil {
		return err
	}
	added, err := s.scheduler.Add(r.Context(), spec)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, added)
}

func (s *Server) showSchedule(w http.ResponseWriter, r *request) error {
	found, err := s.scheduler.Get(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, found)
}

func (s *Server) editSchedule(w http.ResponseWriter, r *request) error {
	change, err := bodyOf[schedule.Spec](r)
	if err != nil {
		return err
	}
	edited, err := s.scheduler.Edit(r.Context(), r.PathValue("name"), change)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, edited)
}

func pausing(paused bool) func(*Server, http.ResponseWriter, *request) error {
	return func(s *Server, w http.ResponseWriter, r *request) error {
		changed, err := s.scheduler.SetPaused(r.Context(), r.PathValue("name"), paused)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, changed)
	}
}

func (s *Server) removeSchedule(w http.ResponseWriter, r *request) error {
	if err := s.scheduler.Remove(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
